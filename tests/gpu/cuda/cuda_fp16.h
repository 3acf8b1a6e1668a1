#pragma once

#include "../threads.h"

struct __half {
    unsigned short bits;
};

inline __half __ushort_as_half(unsigned short bits) { return {bits}; }
inline float __half2float(__half x) { return model::from_half(x.bits); }
