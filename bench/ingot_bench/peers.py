"""The float peers, each with its best settings for one image at a time."""

import contextlib
import importlib.metadata
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import ncnn
import numpy as np
import onnxruntime
import openvino

from .compiled import Array

Runner = Callable[[], Array]


def versions() -> str:
    return ", ".join(
        f"{name} {importlib.metadata.version(name)}" for name in ("onnxruntime", "openvino", "ncnn")
    )


def onnx_runtime(model: Path, x: Array, threads: int) -> Runner:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    feed = {session.get_inputs()[0].name: x}
    return lambda: session.run(None, feed)[0]


def open_vino(model: Path, x: Array, threads: int, precision: str = "f32") -> Runner:
    settings = {
        "INFERENCE_NUM_THREADS": threads,
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": precision,
    }
    # Pinning would outlast the call, and confine the other contenders to one core.
    request = (
        openvino.Core()
        .compile_model(model, "CPU", settings | {"ENABLE_CPU_PINNING": False})
        .create_infer_request()
    )
    request.set_input_tensor(openvino.Tensor(x))
    return lambda: request.infer(share_outputs=True)[0]


def convert_for_ncnn(model: Path) -> None:
    """Writes MODEL.ncnn.param and .bin with ncnn's own converter, if it can."""
    with contextlib.suppress(subprocess.CalledProcessError):
        converter = Path(sys.executable).with_name("pnnx")
        subprocess.run([converter, model.name, "fp16=0"], cwd=model.parent, check=True, capture_output=True)


def nc_nn(model: Path, x: Array, threads: int) -> Runner | None:
    net = ncnn.Net()
    net.opt.num_threads = threads
    for flag in ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_storage", "vulkan_compute"):
        setattr(net.opt, f"use_{flag}", False)
    files = [model.with_suffix(f".ncnn.{kind}") for kind in ("param", "bin")]
    if not files[0].exists() or net.load_param(str(files[0])) or net.load_model(str(files[1])):
        return None
    image = ncnn.Mat(x[0]).clone()

    def run() -> Array:
        with net.create_extractor() as extractor:
            extractor.input("in0", image)
            return np.array(extractor.extract("out0")[1])

    return run
