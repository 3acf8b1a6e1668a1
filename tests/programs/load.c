/* Prints the platform that NetLoad takes, or its message to standard error: load PARAMS */
#include "expect.h"

int main(int argc, char **argv)
{
    API(Net) *net = NULL;

    EXPECT(argc == 2);
    char *error = API(NetLoad)(&net, argv[1], 2);
    EXPECT(!error != !net);
    fputs(error ? error : API(NetPlatform)(net), error ? stderr : stdout);
    API(NetDestroy)(net);
    free(error);
    return !net;
}
