"""The operator cases that ship in the onnx package, with every operand but the first made constant."""

import os
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx_tools import ingot, run_ingot

TAKEN = """
    Conv ConvTranspose MaxPool AveragePool GlobalAveragePool GlobalMaxPool Pad Resize Upsample Gemm MatMul
    Softmax LogSoftmax ReduceMean ReduceMax ReduceSum Add Sub Mul Div Min Max Sum Mean Relu LeakyRelu PRelu
    Sigmoid Tanh HardSigmoid HardSwish Swish Gelu Clip Exp Erf Sqrt Abs Neg BatchNormalization Dropout
    Identity Reshape Flatten Squeeze Unsqueeze Transpose Slice Split Concat Gather Expand Tile DepthToSpace
""".split()  # noqa: SIM905


def cases():
    with warnings.catch_warnings(action="ignore"):
        return [
            c
            for c in collect_testcases()
            if len(c.model.graph.node) == 1 and c.model.graph.node[0].op_type in TAKEN
        ]


def is_ordinary(case):
    inputs, outputs = case.data_sets[0]
    return (
        all(isinstance(a, np.ndarray) and a.dtype == np.float32 for a in (inputs[0], *outputs))
        and 1 <= inputs[0].ndim <= 4
    )


def passes(case, folder):
    """False if ingot refuses the case. A wrong result is an error."""
    inputs, expected = case.data_sets[0]
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    for port, array in zip(model.graph.input[1:], inputs[1:], strict=True):
        tensor = array if isinstance(array, onnx.TensorProto) else numpy_helper.from_array(np.asarray(array))
        model.graph.initializer.append(tensor)
        model.graph.initializer[-1].name = port.name
    folder.mkdir()
    onnx.save(model, folder / "case.onnx")
    if not isinstance(inputs[0], np.ndarray | np.generic) or inputs[0].dtype != np.float32:
        assert ingot("import", folder / "case.onnx", folder).returncode == 1, case.name
        return False
    got = run_ingot(
        folder / "case.onnx",
        {model.graph.input[0].name: inputs[0]},
        [o.name for o in model.graph.output],
    )
    if isinstance(got, str):
        return False
    for ours, theirs in zip(got, map(np.asarray, expected), strict=True):
        assert ours.shape == theirs.shape, case.name
        floor = 1e-6 * np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
        np.testing.assert_allclose(ours, theirs, rtol=case.rtol, atol=floor, err_msg=case.name)
    return True


def test_none_is_wrong_and_most_pass(tmp_path):
    every = cases()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = list(pool.map(lambda case: passes(case, tmp_path / case.name), every))
    ordinary = {case.name: ok for case, ok in zip(every, passed, strict=True) if is_ordinary(case)}
    refused = [name for name, ok in ordinary.items() if not ok]
    print(f"{len(ordinary) - len(refused)} of {len(ordinary)} pass; refused: {refused}")
    assert len(ordinary) > 300
    assert len(refused) <= 0.2 * len(ordinary)
