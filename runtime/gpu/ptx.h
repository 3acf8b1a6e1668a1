/* The instructions that CUDA has no function for. A word holds two binary16 or four bytes, lowest first.
 *
 * An mma adds A (16 x k) times B (k x 8) to C. Thread 4g + t of the warp holds, with w numbers a word:
 *
 *     a[i]   row g + 8 (i % 2), the w columns from w (t + 4 (i / 2))
 *     b_i    column g, the w rows from w (t + 4i)
 *     c[i]   row g + 8 (i / 2), column 2t + i % 2
 *
 * A compiler that is not for CUDA must be given these functions. */
#pragma once

#if defined(__CUDACC__)

INLINE uint32_t halves_from(float low, float high)
{
    uint32_t pair;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}

INLINE uint32_t halves_sub(uint32_t a, uint32_t b)
{
    asm("sub.rn.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
}

INLINE uint32_t halves_fma(uint32_t a, uint32_t b, uint32_t c)
{
    asm("fma.rn.f16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    return a;
}

/* The first bytes are unsigned and the second signed, here and in mma_bytes. */
INLINE int dot_bytes(uint32_t codes, uint32_t inputs, int sum)
{
    asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(codes), "r"(inputs));
    return sum;
}

INLINE void mma_halves(float *c, const uint32_t *a, uint32_t b0, uint32_t b1)
{
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

INLINE void mma_bytes_16(int *c, const uint32_t *a, uint32_t b0)
{
    asm("mma.sync.aligned.m16n8k16.row.col.s32.u8.s8.s32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+r"(c[0]), "+r"(c[1]), "+r"(c[2]), "+r"(c[3])
        : "r"(a[0]), "r"(a[1]), "r"(b0));
}

INLINE void mma_bytes_32(int *c, const uint32_t *a, uint32_t b0, uint32_t b1)
{
    asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+r"(c[0]), "+r"(c[1]), "+r"(c[2]), "+r"(c[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

#endif
