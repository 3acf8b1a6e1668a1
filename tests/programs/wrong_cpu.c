/* For a network that was built to find none of its instructions. */
#include "expect.h"

int main(void)
{
    API(Net) *net = NULL;

    EXPECT(says(API(NetCreate)(&net, some_floats(API(_PARAMS_BYTES)), 1), "this CPU lacks") && !net);
    return 0;
}
