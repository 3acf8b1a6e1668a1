#pragma once

#include "support/numbers.h"

#include <chrono>
#include <string>

namespace ingot {

/// A percentage on standard error, if that is a terminal and the work is slow. It is erased at the end.
class Progress {
public:
    Progress(std::string activity, Int total) : activity_(std::move(activity)), total_(total) {}
    Progress(const Progress &) = delete;
    Progress &operator=(const Progress &) = delete;
    ~Progress();

    void advance(Int amount);

private:
    using Clock = std::chrono::steady_clock;
    static constexpr std::chrono::milliseconds interval{200};

    std::string activity_;
    Int total_, done_ = 0;
    Clock::time_point next_ = Clock::now() + interval;
    bool shown_ = false;
};

} // namespace ingot
