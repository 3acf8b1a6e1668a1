"""Float networks beside ONNX Runtime."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from .compiled import INGOT, Array, Compiled, Engine, output_of
from .graph_to_onnx import to_onnx
from .measure import Limits, alternate, print_head, print_row, relative_error

DEFAULT = ["ResNet50", "DenseNet121", "ResNeXt50"]


def load_onnx_runtime(model: Path, threads: int) -> tuple[onnxruntime.InferenceSession, float]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    start = time.perf_counter()
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return session, time.perf_counter() - start


def best_load_seconds(compiled: Compiled, params: Array, model: Path, threads: int) -> tuple[float, float]:
    """Of ingot and of the peer. A virtual machine's first touch of a page costs more than either."""
    ours, theirs = [], []
    for _ in range(3):
        with Engine(compiled, params, threads) as engine:
            ours.append(engine.create_seconds)
        theirs.append(load_onnx_runtime(model, threads)[1])
    return min(ours), min(theirs)


def print_profile(compiled: Compiled, engine: Engine, limits: Limits) -> None:
    print_head("Step", "us", "Arithmetic limit", "Weight limit", "What")
    for step, seconds in zip(compiled.plan["steps"], engine.profile(), strict=True):
        times = (
            seconds * 1e6,
            step["flops"] / limits.float_gflops / 1e3,
            step["weight_bytes"] / limits.read_gbps / 1e3,
        )
        print_row([step["name"], *(f"{t:.0f}" for t in times), step["summary"]])


def compare(name: str, options: argparse.Namespace, limits: dict[int, Limits], model: Path) -> list[object]:
    """Prints a row of speeds for each number of threads, and returns a row of costs."""
    graph = output_of(INGOT, "example", name)
    compiled = Compiled(graph, options.platform)
    params = compiled.random_params()
    onnx.save(to_onnx(graph, compiled.plan, compiled.fields(params)), model)
    image = np.random.default_rng(2).normal(size=(1, 3, 224, 224)).astype(np.float32)
    for threads in options.threads:
        session = load_onnx_runtime(model, threads)[0]
        loads = best_load_seconds(compiled, params, model, threads)
        with Engine(compiled, params, threads) as engine:
            engine.tensors["image"][:] = image
            seconds = alternate(
                {"ingot": engine.runner(), "peer": lambda s=session: s.run(None, {"image": image})},  # type: ignore[misc]
                options.rounds,
            )
            error = relative_error(engine.tensors["prob"], session.run(None, {"image": image})[0])
            if not error <= 1e-3:
                raise SystemExit(f"{name}: the outputs differ by {error:.1e}")
            times = (f"{1e3 * t:.2f}" for t in seconds.values())
            load_times = (f"{1e3 * t:.0f}" for t in loads)
            print_row(
                [
                    name,
                    threads,
                    *times,
                    f"{seconds['peer'] / seconds['ingot']:.2f}x",
                    f"{error:.0e}",
                    *load_times,
                ]
            )
            if options.profile:
                print_profile(compiled, engine, limits[threads])
    return [
        name,
        f"{compiled.compile_seconds:.3f}",
        compiled.source_bytes // 1000,
        f"{compiled.build_seconds:.1f}",
        f"{engine.memory_bytes / 1e6:.1f}",
        f"{compiled.plan['net_bytes'] / compiled.plan['params_bytes']:.2f}",
    ]


def run(options: argparse.Namespace, limits: dict[int, Limits]) -> None:
    print(f"ONNX Runtime {onnxruntime.__version__}")
    print_head(
        "Network", "Threads", "ingot ms", "ONNX Runtime ms", "Speed", "Error", "NetCreate ms", "Its load ms"
    )
    with tempfile.TemporaryDirectory() as folder:
        costs = [
            compare(name, options, limits, Path(folder) / "model.onnx") for name in options.names or DEFAULT
        ]
    print_head("Network", "ingot compile s", "C file KB", "cc -O2 s", "Engine MB", "Net / Params")
    for row in costs:
        print_row(row)
