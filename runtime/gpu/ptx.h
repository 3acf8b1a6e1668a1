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

/* The first bytes are unsigned and the second signed. */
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

INLINE uint32_t shared_address(const void *p) { return (uint32_t)__cvta_generic_to_shared(p); }

/* Word `lane` of each of four runs of 32 in shared memory. */
INLINE uint4 load_matrices(const uint32_t *from, int lane)
{
    uint4 x;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(x.x), "=r"(x.y), "=r"(x.z), "=r"(x.w)
                 : "r"(shared_address(from + 4 * lane)));
    return x;
}

/* Starts to copy 16 bytes to shared memory, or if they do not exist, zeros. */
INLINE void copy_later(uint32_t *to, const uint32_t *from, bool exist)
{
    asm volatile("{ .reg .pred absent; setp.eq.u32 absent, %2, 0; cp.async.cg.shared.global [%0], [%1], 16, absent; }"
                 :
                 : "r"(shared_address(to)), "l"(from), "r"((int)exist));
}

/* Makes a set of the thread's copies since the last. */
INLINE void end_copies() { asm volatile("cp.async.commit_group;" : : : "memory"); }

/* Waits for all but the latest sets. */
template <int LATEST>
INLINE void await_copies()
{
    asm volatile("cp.async.wait_group %0;" : : "n"(LATEST) : "memory");
}

#endif
