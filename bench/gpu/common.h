/* What the programs for a real card share. They are built with a network for cuda whose prefix is Case,
 * with one Input x and one Output y. */
#pragma once

#include "Case.h"

#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <vector>

inline void require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "%s\n", what);
        _Exit(1);
    }
}

inline void succeed(char *error) { require(!error, error); }
inline void succeed(cudaError_t status) { require(status == cudaSuccess, cudaGetErrorString(status)); }

inline std::vector<char> read_params(const char *path)
{
    std::vector<char> bytes(Case_PARAMS_BYTES);
    FILE *file = fopen(path, "rb");

    require(file && fread(bytes.data(), 1, bytes.size(), file) == bytes.size(), "cannot read the parameters");
    fclose(file);
    return bytes;
}

inline std::vector<float> random_floats(size_t count)
{
    std::vector<float> floats(count);

    for (float &x : floats)
        x = (float)(rand() % 2001 - 1000) / 999;
    return floats;
}

inline void *device_bytes(size_t bytes)
{
    void *memory = NULL;

    succeed(cudaMalloc(&memory, bytes));
    return memory;
}

/* The graph of the work that `enqueue` puts on the stream. */
template <class Enqueue>
cudaGraphExec_t capture(cudaStream_t stream, Enqueue enqueue)
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;

    succeed(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    enqueue();
    succeed(cudaStreamEndCapture(stream, &graph));
    succeed(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    succeed(cudaGraphDestroy(graph));
    return executable;
}
