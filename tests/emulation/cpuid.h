/* Stands in for the compiler's header, and reports a Zen 5. */
#pragma once

static inline int __get_cpuid(unsigned leaf, unsigned *a, unsigned *b, unsigned *c, unsigned *d)
{
    *a = leaf == 1 ? 0x00b00f20 : 0;
    *b = *c = *d = 0;
    return 1;
}
