/* For a network whose last output depends on its last weight times its last input. */
#include "expect.h"

int main(void)
{
    float *params = calloc(1, API(_PARAMS_BYTES)), *x = calloc(4, API(_x_SIZE)), *y = calloc(4, API(_y_SIZE));
    API(Net) *net;
    API(Engine) *engine;

    EXPECT(params && x && y);
    params[API(_PARAMS_BYTES) / 4 - 1] = 3;
    x[API(_x_SIZE) - 1] = 5;
    EXPECT(!API(NetCreate)(&net, (API(Params) *)params, 2) && !API(EngineCreate)(&engine, net, 2));
    API(EngineInference)(engine, x, y);
    for (ptrdiff_t i = 0; i < API(_y_SIZE); i++)
        EXPECT(i == API(_y_SIZE) - 1 ? y[i] > 14.999f && y[i] < 15.001f : y[i] > -0.001f && y[i] < 0.001f);
    return 0;
}
