/* For a network that doubles x to give y, on enough floats for several threads. */
#include "expect.h"

int main(void)
{
    static float x[API(_x_SIZE)], y[API(_y_SIZE)];
    static API(Params) params;
    volatile float tiny = 1e-40f;
    API(Net) *net;
    API(Engine) *engine;

    for (int i = 0; i < API(_x_SIZE); i++)
        x[i] = i % 2 ? 1 : tiny;
    EXPECT(!API(NetCreate)(&net, &params, 3) && !API(EngineCreate)(&engine, net, 3));
    for (int repeat = 0; repeat < 50; repeat++) {
        API(EngineInference)(engine, x, y);
        EXPECT(tiny + tiny > tiny);
        for (int i = 0; i < API(_y_SIZE); i++)
            EXPECT(y[i] == (i % 2 ? 2 : 0));
    }
    API(EngineDestroy)(engine);
    API(NetDestroy)(net);
    return 0;
}
