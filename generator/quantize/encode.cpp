#include "quantize/encode.h"

#include "support/bytes.h"

#include <atomic>
#include <future>
#include <numeric>
#include <thread>

namespace ingot {

double sum_over_rows(const WeightMatrix &matrix, Progress &progress,
                     const std::function<double(Int)> &encode_row)
{
    constexpr Int band_rows = 32;
    std::vector<double> sums(ceil_div(matrix.outputs, band_rows));
    std::atomic<Int> next = 0, unreported = 0;
    const auto work = [&](bool reports) {
        for (Int band = next++; band < std::ssize(sums); band = next++) {
            const Int first = band * band_rows, end = std::min(first + band_rows, matrix.outputs);
            for (Int n = first; n < end; n++)
                sums[band] += encode_row(n);
            unreported += (end - first) * matrix.inputs;
            if (reports)
                progress.advance(unreported.exchange(0));
        }
    };
    std::vector<std::future<void>> helpers;
    for (Int i = 1; i < std::min<Int>(std::thread::hardware_concurrency(), std::ssize(sums)); i++)
        helpers.push_back(std::async(work, false));
    work(true);
    for (std::future<void> &helper : helpers)
        helper.get();
    progress.advance(unreported);
    return std::ranges::fold_left(sums, 0.0, std::plus());
}

float as_half(float value) { return half_to_float(float_to_half(value)); }

} // namespace ingot
