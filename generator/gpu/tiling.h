#pragma once

#include "formats.h"
#include "gpu/backend.h"
#include "gpu/work.h"

namespace ingot::gpu {

constexpr Int step_places = 128; // STEP in templates/gpu/product.h
constexpr Int band_rows = 8;     // BAND in templates/gpu/mma_inputs.h

struct ProductShape {
    Blocking blocking;
    Int panels = 0, steps = 0;
};

/// A launch of templates/gpu/mma.h.
struct MmaPlan {
    Tiling tiling;
    Int shared_floats = 0;
};

/// The most threads with tiles so tall that a multiprocessor holds, for the registers that each needs.
Int most_mma_threads(Int bands);

/// The fastest way to multiply so many rows on the card, by an estimate.
MmaPlan tile_mma(const ProductShape &shape, Int rows, const Card &card);

} // namespace ingot::gpu
