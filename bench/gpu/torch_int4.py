"""Times PyTorch's kernel for 4-bit weights as time.cu times the others."""

import functools
import importlib
import importlib.util

GROUP_SIZE = 128
INNER_TILES = 8
REPEATS = 20


@functools.cache
def int4_seconds(inputs: int, outputs: int, rows: int, copies: int) -> float | None:
    """None without a PyTorch that has CUDA."""
    torch = importlib.import_module("torch") if importlib.util.find_spec("torch") else None
    if torch is None or not torch.cuda.is_available():
        return None
    nibbles = torch.randint(256, (outputs, inputs // 2), dtype=torch.uint8, device="cuda")
    weights = [torch.ops.aten._convert_weight_to_int4pack(nibbles, INNER_TILES) for _ in range(copies)]
    scales = torch.rand(copies, inputs // GROUP_SIZE, outputs, 2, dtype=torch.bfloat16, device="cuda")
    x = torch.rand(rows, inputs, dtype=torch.bfloat16, device="cuda")

    def multiply_all() -> None:
        for packed, scales_and_zeros in zip(weights, scales, strict=True):
            torch.ops.aten._weight_int4pack_mm(x, packed, GROUP_SIZE, scales_and_zeros)

    multiply_all()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        multiply_all()
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    best = float("inf")
    for _ in range(REPEATS):
        start.record()
        graph.replay()
        stop.record()
        stop.synchronize()
        best = min(best, start.elapsed_time(stop))
    return 1e-3 * best / copies
