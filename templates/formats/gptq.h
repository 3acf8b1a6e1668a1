/* GPTQ of 2, 3, 4 or 8 bits: weight = scale * (code - zero), with both by group. A block has a
 * binary16 scale and zero for each group, and then its codes.
 *
 * With act-order a group's inputs are scattered. Repacking brings them together, and inference
 * gathers its inputs in the same order. */
#pragma once

#ifndef NO_DECODERS
INLINE vi32 gptq_codes(format f, block_ref b, int quad) { return plain_codes(f, b, quad); }

INLINE scaling gptq_scaling(format f, block_ref b, int group)
{
    (void)f;
    return scale_and_zero(block_half(b, 2 * group), block_half(b, 2 * group + 1));
}
#endif

#ifndef NO_REPACKERS
enum { GPTQ_GROUP_INDEX, GPTQ_QWEIGHT, GPTQ_QZEROS, GPTQ_SCALES };

/* Items lie end to end in a sequence of words, so one may go on in the next. */
HELPER int gptq_straddles(int64_t bit, int bits) { return bit % 32 + bits > 32; }

HELPER uint32_t gptq_item(uint32_t word, uint32_t next, int64_t bit, int bits)
{
    return (word >> bit % 32 | next << 1 << (31 - bit % 32)) & ((1u << bits) - 1);
}

/* Sorts the inputs by group. Scratch memory counts how many each has so far. */
HELPER const char *gptq_inspect(repack_job *job)
{
    const upstream *u = job->from;
    const ptrdiff_t groups = ceil_div(u->inputs, u->group_size);
    int32_t *filled = (int32_t *)job->t->scratch;

    memset(filled, 0, sizeof *filled * (size_t)groups);
    memset(job->order, NO_INPUT, sizeof *job->order * (size_t)job->places);
    for (ptrdiff_t k = 0; k < u->inputs; k++) {
        const int64_t g = read_32(upstream_field(job, GPTQ_GROUP_INDEX) + 4 * k);

        if (g >= groups)
            return "GroupIndex has a value that is out of range for this GroupSize";
        if (filled[g] == lesser(u->group_size, u->inputs - (ptrdiff_t)g * u->group_size))
            return "GroupIndex gives one group more inputs than this GroupSize allows";
        const int64_t place = g * u->padded_group + filled[g]++;
        job->order[place] = (int32_t)k;
        job->header->reordered |= place != k;
    }
    return NULL;
}

/* Outputs are neighbours upstream, so the first of a panel takes the codes of all. */
HELPER void gptq_gather(repack_job *job)
{
    const upstream *u = job->from;
    const int bits = job->f.bits;
    const size_t bytes = 4 * (size_t)lesser(PANEL_CHANNELS, u->outputs - job->output);
    const int32_t *order = job->order + job->block * job->f.block;
    uint32_t low[PANEL_CHANNELS] = {0}, high[PANEL_CHANNELS] = {0};

    for (int place = 0; place < job->f.block; place++) {
        if (order[place] < 0)
            continue;
        const int64_t bit = (int64_t)order[place] * bits;
        const uint8_t *row = upstream_field(job, GPTQ_QWEIGHT) + 4 * (bit / 32 * u->outputs + job->output);
        uint32_t *quads = job->quads + place / 4 * PANEL_CHANNELS;

        memcpy(low, row, bytes);
        if (gptq_straddles(bit, bits))
            memcpy(high, row + 4 * u->outputs, bytes);
        for (int n = 0; n < PANEL_CHANNELS; n++)
            quads[n] |= gptq_item(low[n], high[n], bit, bits) << place % 4 * 8;
    }
}

HELPER int gptq_repack(repack_job *job)
{
    const upstream *u = job->from;
    const format f = job->f;

    if (job->output % PANEL_CHANNELS == 0)
        gptq_gather(job);
    for (int group = 0; group < f.block / f.group; group++) {
        const ptrdiff_t g = (job->block * f.block + group * f.group) / u->padded_group;
        const ptrdiff_t entry = g * u->outputs + job->output;

        if (g * u->group_size >= u->inputs)
            break;
        const int64_t bit = (int64_t)entry * f.bits;
        const uint8_t *zeros = upstream_field(job, GPTQ_QZEROS) + 4 * (bit / 32);
        const uint32_t zero = gptq_item(read_32(zeros), gptq_straddles(bit, f.bits) ? read_32(zeros + 4) : 0, bit, f.bits) + (uint32_t)u->zero_bias;

        put_half(job, 2 * group, read_16(upstream_field(job, GPTQ_SCALES) + 2 * entry));
        put_half(job, 2 * group + 1, half_from_integer(zero % (1u << f.bits)));
    }
    return f.bits;
}
#endif
