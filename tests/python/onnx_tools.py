"""Runs ONNX models through ingot and through ONNX Runtime."""

import os
import subprocess

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper


def ingot(*arguments, **options):
    if arguments[0] in ("run", "check") and os.environ.get("CC") == "tcc":  # see conftest.py
        arguments += ("--platform", "portable")
    return subprocess.run(
        [os.environ["INGOT"], *map(str, arguments)], capture_output=True, text=True, **options
    )


def run_ingot(path, inputs, outputs, *options):
    """The outputs, or else the message with which ingot refused."""
    arguments = []
    for i, (name, array) in enumerate(inputs.items()):
        np.save(path.parent / f"in{i}.npy", array)
        arguments += ["--input", f"{name}={path.parent / f'in{i}.npy'}"]
    for i, name in enumerate(outputs):
        arguments += ["--output", f"{name}={path.parent / f'out{i}.npy'}"]
    done = ingot("run", path, *arguments, *options)
    assert done.returncode in (0, 1), done.stderr
    return (
        done.stderr
        if done.returncode
        else [np.load(path.parent / f"out{i}.npy") for i in range(len(outputs))]
    )


def assert_close(got, expected, tolerance=1e-4):
    assert not isinstance(got, str), got
    for ours, theirs in zip(got, expected, strict=True):
        assert ours.shape == theirs.shape
        largest = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * largest)


def assert_like_onnx_runtime(path, inputs, *options, tolerance=1e-4):
    settings = onnxruntime.SessionOptions()
    settings.log_severity_level = 3
    session = onnxruntime.InferenceSession(path, settings, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    assert_close(run_ingot(path, inputs, names, *options), session.run(None, inputs), tolerance)


def save_model(path, nodes, inputs, outputs=("y",), constants=None, opset=19):
    """`inputs` maps names to shapes, and `constants` names to arrays."""
    graph = helper.make_graph(
        nodes,
        "test",
        [
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
            for name, shape in inputs.items()
        ],
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs],
        [numpy_helper.from_array(np.asarray(array), name) for name, array in (constants or {}).items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=9), path)
    return path


def floats(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(np.float32)
