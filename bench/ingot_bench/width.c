/* Finds how many instructions a cycle this thread may issue. A thread of the same core takes about half. */
#include "runtime/clock.h"

#define TEXT(number) #number
#define TIMES(count, instruction) ".rept " TEXT(count) "\n" instruction "\n.endr"
#define NOPS 240
#define ADDITIONS 30

/* The additions wait for one another, so they count cycles. */
double instructions_a_cycle(void)
{
    enum { REPEATS = 20000 };
    unsigned long x = 1;
    const int64_t start = nanoseconds_now();

    for (int i = 0; i < REPEATS; i++)
        __asm__ volatile(TIMES(NOPS, "nop"));

    const int64_t middle = nanoseconds_now();
    for (int i = 0; i < REPEATS; i++)
        for (int j = 0; j < ADDITIONS; j++) {
            x += x;
            __asm__ volatile("" : "+r"(x));
        }
    return NOPS * (double)(nanoseconds_now() - middle) / (ADDITIONS * (double)(middle - start));
}
