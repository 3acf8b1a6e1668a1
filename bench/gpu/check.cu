/* Compares one layer with the same for a CPU, whose prefix is Cpu: check PARAMS TOLERANCE ROWS... */
#include "Cpu.h"
#include "common.h"

#include <math.h>
#include <string.h>

/* Through the entry point for device pointers, in a CUDA graph. */
static std::vector<float> run_in_graph(CaseEngine *engine, const std::vector<float> &x, size_t rows)
{
    std::vector<float> y(rows * Case_y_SIZE);
    float *device_x = (float *)device_bytes(4 * x.size()), *device_y = (float *)device_bytes(4 * y.size());
    cudaStream_t stream;

    succeed(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    const cudaGraphExec_t graph = capture(stream, [&] { succeed(CaseEngineEnqueue(engine, stream, rows, device_x, device_y)); });
    succeed(cudaMemcpyAsync(device_x, x.data(), 4 * x.size(), cudaMemcpyHostToDevice, stream));
    succeed(cudaGraphLaunch(graph, stream));
    succeed(cudaMemcpyAsync(y.data(), device_y, 4 * y.size(), cudaMemcpyDeviceToHost, stream));
    succeed(cudaStreamSynchronize(stream));
    succeed(cudaGraphExecDestroy(graph));
    succeed(cudaStreamDestroy(stream));
    succeed(cudaFree(device_x));
    succeed(cudaFree(device_y));
    return y;
}

static void check_rows(CaseEngine *gpu, CpuEngine *cpu, size_t rows, double tolerance)
{
    std::vector<float> x = random_floats(rows * Case_x_SIZE), got(rows * Case_y_SIZE), expected(got.size());

    for (size_t i = Case_x_SIZE; i < 2 * Case_x_SIZE && i < x.size(); i++)
        x[i] *= 1e7f; /* beyond binary16 */

    const std::vector<float> captured = run_in_graph(gpu, x, rows);
    CaseEngineInferenceBatch(gpu, rows, x.data(), got.data());
    succeed(CaseEngineError(gpu));
    require(captured == got, "the two entry points differ");
    CpuEngineInferenceBatch(cpu, rows, x.data(), expected.data());
    for (size_t first = 0; first < got.size(); first += Case_y_SIZE) {
        float largest = 0;

        for (size_t i = first; i < first + Case_y_SIZE; i++)
            largest = fmaxf(largest, fabsf(expected[i]));
        for (size_t i = first; i < first + Case_y_SIZE; i++)
            if (!(fabsf(got[i] - expected[i]) <= tolerance * largest)) {
                fprintf(stderr, "with %zu rows, y[%zu] is %g, not %g\n", rows, i, got[i], expected[i]);
                require(false, "the results differ");
            }
    }
}

int main(int argc, char **argv)
{
    require(argc > 3, "usage: check PARAMS TOLERANCE ROWS...");
    const std::vector<char> params = read_params(argv[1]);
    std::vector<float> got(Case_x_SIZE * Case_y_SIZE), expected(got.size());
    CaseNet *gpu_net;
    CaseEngine *gpu;
    CpuNet *cpu_net;
    CpuEngine *cpu;

    succeed(CaseNetCreate(&gpu_net, (const CaseParams *)params.data(), 2));
    succeed(CaseEngineCreate(&gpu, gpu_net, 1));
    succeed(CpuNetCreate(&cpu_net, (const CpuParams *)params.data(), 1));
    succeed(CpuEngineCreate(&cpu, cpu_net, 1));
    CaseDecompress_y(gpu_net, got.data());
    CpuDecompress_y(cpu_net, expected.data());
    require(memcmp(got.data(), expected.data(), 4 * got.size()) == 0, "the decompressed weights differ");
    for (int i = 3; i < argc; i++)
        check_rows(gpu, cpu, (size_t)atol(argv[i]), atof(argv[2]));
    CaseEngineDestroy(gpu);
    CaseNetDestroy(gpu_net);
    CpuEngineDestroy(cpu);
    CpuNetDestroy(cpu_net);
    return 0;
}
