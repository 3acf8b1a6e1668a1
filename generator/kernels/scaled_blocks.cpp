#include "kernels/scaled_blocks.h"

#include <fmt/format.h>

namespace ingot {
namespace {

/// The bound on sums in templates/int16.h counts on this. Longer blocks would also be less exact.
constexpr Int most_int16_block = 256;

/// A block of weights stays in L2 while the next is fetched.
constexpr Int most_crossed_block = 1024;

} // namespace

ScaledBlocks::ScaledBlocks(Kind kind, Int channels, const Target &target)
    : kind(kind), channels(channels), lanes(target.lanes), in_word(int16() ? 2 : 1), tail(int16() ? 1 : 2),
      block(round_up(even_piece(channels, int16() ? most_int16_block : most_crossed_block), in_word * lanes)),
      rate(int16() ? target.int16_rate : target.crossing.rate)
{
}

std::string ScaledBlocks::initializer(std::string_view operand) const
{
    return fmt::format("{{{}, {}, {}, {}, {}, {}_{}}}", channels, block, in_word, tail, gains, name(),
                       operand);
}

} // namespace ingot
