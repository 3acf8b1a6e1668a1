// Prints what the first network makes of -2, and the first of the second's linked parameters.

#include "First.h"
#include "Second.h"

#include <cstdio>
#include <cstring>

int main()
{
    const FirstParams none{};
    FirstNet *first = nullptr;
    FirstEngine *engine = nullptr;
    SecondNet *linked = nullptr;
    SecondNet *loaded = nullptr;
    if (FirstNetCreate(&first, &none, 1) || FirstEngineCreate(&engine, first, 1) ||
        SecondNetCreate(&linked, SecondLinkedParams(), 2) || SecondNetLoad(&loaded, SECOND_PARAMS, 2))
        return 1;

    float x = -2, y = 0, parameter = 0;
    FirstEngineInference(engine, &x, &y);
    std::memcpy(&parameter, SecondLinkedParams(), sizeof parameter);
    std::printf("%g %g\n", y, parameter);
    return 0;
}
