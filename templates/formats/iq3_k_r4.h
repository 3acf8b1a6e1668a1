/* IQ3_K_R4: weight = d * a * (level + 4 * flag), with one of 8 levels, and an odd a and a flag for
 * each 16 codes. A block has d, two bytes of flags, 16 bytes of a, and 256 codes. */
#pragma once

/* So many quads lie as one of plain codes. */
#ifdef PERMUTES_BYTES
enum { IQ3_TOGETHER = 2 };
#else
enum { IQ3_TOGETHER = 1 };
#endif

#ifndef NO_DECODERS
/* The levels -63 -40 -23 -10 1 13 28 47, raised by 63, and what a flag adds to each. */
enum { IQ3_LOW_LEVELS = 0x35281700, IQ3_HIGH_LEVELS = 0x6e5b4c40, IQ3_FLAG = 0x04040404 };

INLINE scaling iq3_k_r4_scaling(format f, block_ref b, int group)
{
    scaling s = factored_scale(block_half(b, 0), block_byte(b, 1, group));

    (void)f;
    s.flag = vi32_shl(block_byte(b, 0, 2 + group / 8), 31 - group % 8);
    return s;
}

INLINE vi32 iq3_k_r4_flag(format f, block_ref b, int quad, int32_t value)
{
    return f.lift ? vi32_and(vi32_shr_signed(iq3_k_r4_scaling(f, b, quad / 4).flag, 31), vi32_splat(value)) : vi32_splat(0);
}

#ifdef PERMUTES_BYTES
/* The lookup ignores all bits but those of one code, which spares shifts and masks. */
INLINE vi32 iq3_k_r4_codes(format f, block_ref b, int quad)
{
    return vi32_add(vi32_lookup_octal(plain_word(f, b, 6, quad / 2), quad % 2, IQ3_LOW_LEVELS, IQ3_HIGH_LEVELS),
                    iq3_k_r4_flag(f, b, quad, IQ3_FLAG));
}
#else
/* A flag picks the upper half of the table. */
INLINE vi32 iq3_k_r4_codes(format f, block_ref b, int quad)
{
#ifdef PAIR_SUMS /* the lookup ignores the other code in a byte, so two quads share a mask */
    const vi32 levels = vi32_shr(vi32_and(plain_word(f, b, 3, quad), vi32_splat(0x77777777)), FIELD_PLACE(3, quad));
#else
    const vi32 levels = plain_codes(f, b, quad);
#endif

    return vi32_lookup_bytes(vi32_or(levels, iq3_k_r4_flag(f, b, quad, 0x08080808)), IQ3_LOW_LEVELS, IQ3_HIGH_LEVELS,
                             IQ3_LOW_LEVELS + IQ3_FLAG, IQ3_HIGH_LEVELS + IQ3_FLAG);
}
#endif
#endif

#ifndef NO_REPACKERS
/* Upstream, four rows share 440 bytes: 4 d, then flags, signs of a, nibbles of |a| / 2, low bit
 * pairs and third bits. */
HELPER int iq3_k_r4_repack(repack_job *job)
{
    const uint8_t *p = upstream_field(job, 0) + (job->output / 4 * (job->from->inputs / 256) + job->block) * 440;
    const int row = (int)(job->output % 4);
    int flags = 0;

    for (int g = 0; g < 16; g++) {
        const int u = 4 * g + row, magnitude = 2 * (p[24 + u % 32] >> u / 32 * 4 & 15) + 1;

        UNROLL for (int quad = 0; quad < 4; quad++) {
            const uint32_t codes =
                read_quad(p + 56 + 4 * u, 2 * quad, 2) | read_quad(p + 312 + g / 2 * 16 + 4 * row, g % 2 * 4 + quad, 1) << 2;

            put_codes(job, (4 * g + quad) / IQ3_TOGETHER, codes << quad % IQ3_TOGETHER * 3);
        }
        put_byte(job, 1, g, p[16 + u % 8] >> u / 8 & 1 ? -magnitude : magnitude);
        flags |= (p[8 + u % 8] >> g / 2 & 1) << g;
    }
    put_half(job, 0, read_16(p + 2 * row));
    put_byte(job, 0, 2, flags & 255);
    put_byte(job, 0, 3, flags >> 8);
    return 3 * IQ3_TOGETHER;
}
#endif
