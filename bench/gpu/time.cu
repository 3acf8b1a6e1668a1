/* Times one layer beside cuBLAS in float16, and a plain copy: time PARAMS COPIES ROWS...
 *
 * A CUDA graph goes through COPIES copies of the weights, so that none is still in L2 when its turn
 * comes. Each line has the rows, the seconds of ingot and of cuBLAS, and the bytes a second of the copy. */
#include "common.h"

#include <cublas_v2.h>
#include <cuda_fp16.h>

enum { INPUTS = Case_x_SIZE, OUTPUTS = Case_y_SIZE, REPEATS = 20, COPY_THREADS = 256 };

static void succeed(cublasStatus_t status) { require(status == CUBLAS_STATUS_SUCCESS, "cuBLAS failed"); }

template <class Element>
static Element *random_on_device(size_t count)
{
    const std::vector<float> floats = random_floats(count);
    const std::vector<Element> elements(floats.begin(), floats.end());
    Element *memory = (Element *)device_bytes(count * sizeof(Element));

    succeed(cudaMemcpy(memory, elements.data(), count * sizeof(Element), cudaMemcpyHostToDevice));
    return memory;
}

/* Faster than cudaMemcpyAsync in a graph. */
static __global__ void copy_quads(uint4 *to, const uint4 *from)
{
    const size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    to[i] = from[i];
}

/* The best time of one call of enqueue(copy). */
template <class Enqueue>
static double seconds_of(cudaStream_t stream, int copies, Enqueue enqueue)
{
    cudaEvent_t start, stop;
    float best = 1e30f, milliseconds;

    succeed(cudaDeviceSynchronize());
    enqueue(0); /* cuBLAS allocates in its first call */
    const cudaGraphExec_t graph = capture(stream, [&] {
        for (int copy = 0; copy < copies; copy++)
            enqueue(copy);
    });
    succeed(cudaEventCreate(&start));
    succeed(cudaEventCreate(&stop));
    for (int i = 0; i < REPEATS; i++) {
        succeed(cudaEventRecord(start, stream));
        succeed(cudaGraphLaunch(graph, stream));
        succeed(cudaEventRecord(stop, stream));
        succeed(cudaEventSynchronize(stop));
        succeed(cudaEventElapsedTime(&milliseconds, start, stop));
        best = milliseconds < best ? milliseconds : best;
    }
    succeed(cudaEventDestroy(start));
    succeed(cudaEventDestroy(stop));
    succeed(cudaGraphExecDestroy(graph));
    return 1e-3 * best / copies;
}

int main(int argc, char **argv)
{
    require(argc > 3, "usage: time PARAMS COPIES ROWS...");
    const std::vector<char> params = read_params(argv[1]);
    const int copies = atoi(argv[2]);
    const size_t weights = (size_t)INPUTS * OUTPUTS, copied_bytes = (size_t)1 << 30, workspace_bytes = 32 << 20;
    std::vector<CaseEngine *> engines(copies);
    std::vector<__half *> dense(copies, random_on_device<__half>(weights));
    float *x = random_on_device<float>(Case_MAX_BATCH * INPUTS), *y = random_on_device<float>(Case_MAX_BATCH * OUTPUTS);
    __half *half_x = random_on_device<__half>(Case_MAX_BATCH * INPUTS);
    uint4 *from = (uint4 *)device_bytes(copied_bytes), *to = (uint4 *)device_bytes(copied_bytes);
    const float one = 1, zero = 0;
    cudaStream_t stream;
    cublasHandle_t blas;

    succeed(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    succeed(cublasCreate(&blas));
    succeed(cublasSetStream(blas, stream));
    succeed(cublasSetWorkspace(blas, device_bytes(workspace_bytes), workspace_bytes));
    for (int copy = 0; copy < copies; copy++) {
        CaseNet *net;

        succeed(CaseNetCreate(&net, (const CaseParams *)params.data(), 16));
        succeed(CaseEngineCreate(&engines[copy], net, 1));
        if (copy > 0) {
            dense[copy] = (__half *)device_bytes(2 * weights);
            succeed(cudaMemcpy(dense[copy], dense[0], 2 * weights, cudaMemcpyDeviceToDevice));
        }
    }

    const double bandwidth = 2.0 * copied_bytes / seconds_of(stream, 1, [&](int) {
        copy_quads<<<copied_bytes / sizeof *to / COPY_THREADS, COPY_THREADS, 0, stream>>>(to, from);
    });
    for (int i = 3; i < argc; i++) {
        const int rows = atoi(argv[i]);
        const double ours = seconds_of(stream, copies, [&](int copy) { succeed(CaseEngineEnqueue(engines[copy], stream, rows, x, y)); });
        const double theirs = seconds_of(stream, copies, [&](int copy) {
            succeed(cublasGemmEx(blas, CUBLAS_OP_T, CUBLAS_OP_N, OUTPUTS, rows, INPUTS, &one, dense[copy], CUDA_R_16F, INPUTS,
                                 half_x, CUDA_R_16F, INPUTS, &zero, y, CUDA_R_16F, OUTPUTS, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
        });

        printf("%d %g %g %g\n", rows, ours, theirs, bandwidth);
    }
    return 0;
}
