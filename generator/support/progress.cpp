#include "support/progress.h"

#include <fmt/format.h>
#include <iostream>
#include <unistd.h>

namespace ingot {

Progress::~Progress()
{
    if (shown_)
        std::cerr << "\r\x1b[K";
}

void Progress::advance(Int amount)
{
    done_ += amount;
    if (Clock::now() < next_ || isatty(STDERR_FILENO) == 0)
        return;
    std::cerr << fmt::format("\r{}: {:.0f}%", activity_, 100 * real(done_) / real(std::max<Int>(total_, 1)));
    next_ = Clock::now() + interval;
    shown_ = true;
}

} // namespace ingot
