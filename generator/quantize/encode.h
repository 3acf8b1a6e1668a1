#pragma once

#include "formats.h"
#include "support/progress.h"

#include <functional>
#include <map>
#include <span>

namespace ingot {

/// Row by row. They are finite, and at most the largest binary16.
struct WeightMatrix {
    std::vector<float> weights;
    Int inputs = 0, outputs = 0;

    std::span<const float> row(Int n) const { return std::span(weights).subspan(n * inputs, inputs); }
};

struct Encoded {
    std::map<std::string, std::string> fields; ///< by suffix
    double squared_error = 0;
};

/// The names of the GGUF formats that encode_gguf() writes.
std::vector<std::string> gguf_encoder_names();

Encoded encode_gguf(const Format &format, const WeightMatrix &matrix, Progress &progress);

/// Rounds to the nearest level. The zeros are V2.
Encoded encode_gptq(const Format &format, const WeightMatrix &matrix, Int group_size, Progress &progress);

/// Sums `encode_row` over the rows, on all cores. One thread takes all of each 32 rows, and so all of a
/// word of GPTQ zeros. The sum does not depend on the number of cores.
double sum_over_rows(const WeightMatrix &matrix, Progress &progress,
                     const std::function<double(Int)> &encode_row);

/// The nearest binary16 value.
float as_half(float value);

} // namespace ingot
