/* The little that the threader needs from the processor: its floating-point mode and a pause.
 *
 * Threads compute in one mode whatever their caller's is: round to nearest, no traps, and
 * denormals flushed to zero, because they would make a network many times slower. */
#pragma once

#include "runtime/base.h"

typedef uint64_t float_mode;

#if defined(__GNUC__) && defined(__SSE2__)

enum { COMPUTE_MODE = 0x9fc0 };

HELPER float_mode float_mode_swap(float_mode mode)
{
    const float_mode previous = __builtin_ia32_stmxcsr();
    __builtin_ia32_ldmxcsr((unsigned)mode);
    return previous;
}

HELPER void processor_pause(void) { __builtin_ia32_pause(); }

#elif defined(__GNUC__) && defined(__aarch64__)

enum { COMPUTE_MODE = 1 << 24 };

HELPER float_mode float_mode_swap(float_mode mode)
{
    float_mode previous;
    __asm__ volatile("mrs %0, fpcr" : "=r"(previous));
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
    return previous;
}

HELPER void processor_pause(void) { __asm__ volatile("yield"); }

#else

enum { COMPUTE_MODE = 0 };

HELPER float_mode float_mode_swap(float_mode mode) { return mode; }
HELPER void processor_pause(void) {}

#endif
