/* The asynchronous mma of sm_90a. Four neighbouring warps issue a wgmma together. Each has an A and a C of its own,
 * laid out as for an mma, and they share a B in shared memory, of WGMMA_BANDS times eight columns. The registers and the
 * memory are in use until await_wgmmas() says otherwise.
 *
 * A compiler that is not for CUDA must be given HAS_WGMMA and these functions. */
#pragma once

#include "runtime/gpu/ptx.h"

enum { WGMMA_BANDS = 8 };

#if defined(__CUDACC__)

#if defined(__CUDA_ARCH_FEAT_SM90_ALL)
#define HAS_WGMMA 1
#define WGMMA_ASM(...) asm volatile(__VA_ARGS__)
#else
#define HAS_WGMMA 0
#define WGMMA_ASM(...)
#endif

/* These keep the compiler from moving what writes or reads a register across the instructions below. */
INLINE void settle(uint32_t &x) { asm volatile("" : "+r"(x)); }
INLINE void settle(float &x) { asm volatile("" : "+f"(x)); }

/* Comes between a thread's copies and the barrier after which a wgmma reads them. */
INLINE void show_copies_to_wgmma() { WGMMA_ASM("fence.proxy.async.shared::cta;" : : : "memory"); }

/* These enclose a set of wgmmas. */
INLINE void begin_wgmmas() { WGMMA_ASM("wgmma.fence.sync.aligned;" : : : "memory"); }
INLINE void end_wgmmas() { WGMMA_ASM("wgmma.commit_group.sync.aligned;" : : : "memory"); }

/* Waits for all but the latest sets. */
template <int LATEST>
INLINE void await_wgmmas()
{
    WGMMA_ASM("wgmma.wait_group.sync.aligned %0;" : : "n"(LATEST) : "memory");
}

/* Addresses and strides count 16 bytes. The top bits, which are 0, say that nothing is swizzled. */
INLINE uint64_t matrix_descriptor(const uint32_t *b, int band_words)
{
    return (uint64_t)(band_words / 4) << 32 | (32 / 4 << 16 | shared_address(b) / 16 % (1 << 14));
}

#define BAND_SUMS(i) "+f"(c[i][0]), "+f"(c[i][1]), "+f"(c[i][2]), "+f"(c[i][3])

/* For each eight columns, `b` has the 32 threads' b_0 of an mma and then their b_1. */
INLINE void wgmma_halves(MAYBE_UNUSED float (*c)[4], MAYBE_UNUSED const uint32_t *a, MAYBE_UNUSED const uint32_t *b,
                         MAYBE_UNUSED int band_words)
{
    WGMMA_ASM("wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 "
              "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
              "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, "
              "{%32, %33, %34, %35}, %36, 1, 1, 1, 0;"
              : BAND_SUMS(0), BAND_SUMS(1), BAND_SUMS(2), BAND_SUMS(3), BAND_SUMS(4), BAND_SUMS(5), BAND_SUMS(6), BAND_SUMS(7)
              : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(matrix_descriptor(b, band_words)));
}

#endif
