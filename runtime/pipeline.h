/* A pipeline runs consecutive layers line by line, so that the tensors between them never leave the
 * cache. Each of those is only a few lines long, in the thread's scratch memory. */
#pragma once

#include "runtime/program.h"

enum { MOST_PIPES = 7 };

typedef struct {
    const step *const *steps;
    task t;
    float *spaces[PIPES + MOST_PIPES];
    range held[MOST_PIPES]; /* the lines that each pipe has */
} pipeline;

/* Makes one line of a step's result. A kernel that has as many strips as lines takes a line for each. */
static void pipeline_line(pipeline *p, int stage, ptrdiff_t line, ptrdiff_t lines)
{
    if (stage > 0) {
        const pipe_shape *in = p->steps[stage - 1]->pipe;
        const ptrdiff_t top = line * in->stride - in->padding;
        const range wanted = {greater(top, 0), lesser(top + in->extent, in->lines)};
        range *held = &p->held[stage - 1];
        float *buffer = p->t.scratch + in->buffer;

        if (wanted.begin >= held->end) {
            held->begin = held->end = wanted.begin;
        } else if (wanted.end - held->begin > in->capacity) {
            memmove(buffer, buffer + (wanted.begin - held->begin) * in->line_floats,
                    sizeof(float) * (size_t)((held->end - wanted.begin) * in->line_floats));
            held->begin = wanted.begin;
        }
        /* The kernels address the whole tensor, so its space begins where line 0 of image 0 would. */
        p->spaces[PIPES + stage - 1] =
            (float *)((uintptr_t)buffer - sizeof(float) * (uintptr_t)((p->t.image * in->lines + held->begin) * in->line_floats));
        for (; held->end < wanted.end; held->end++)
            pipeline_line(p, stage - 1, held->end, in->lines);
    }
    p->t.strip = line;
    p->t.strips = lines;
    p->steps[stage]->run(p->steps[stage]->layer, &p->t);
}

/* The task's strip is a share of the last step's lines. */
static void pipeline_task(const step *const *steps, const task *t)
{
    pipeline p = {steps, *t, {t->spaces[ARENA], t->spaces[CONSTANTS]}, {{0, 0}}};
    int last = 0;

    while (steps[last]->pipe)
        last++;
    const ptrdiff_t lines = steps[last - 1]->pipe->next_lines;
    const range own = part_of(lines, t->strip, t->strips);

    p.t.spaces = p.spaces;
    for (ptrdiff_t line = own.begin; line < own.end; line++)
        pipeline_line(&p, last, line, lines);
}
