"""Seeded random ONNX models against ONNX Runtime. INGOT_SEEDS asks for more."""

import os
import random
from dataclasses import dataclass, replace

import numpy as np
import onnxruntime
import pytest
from onnx.helper import make_node, printable_node
from onnx_tools import assert_like_onnx_runtime, floats, save_model


def draw_node(r, shape, other):
    """An operator, its inputs after the first (names or constants), and its attributes."""
    rank, axis = len(shape), r.randrange(len(shape))
    spatial, channels = max(rank - 2, 1), shape[min(1, rank - 1)]

    def some(*choices, count=spatial):
        return [r.choice(choices) for _ in range(count)]

    def ints(values):
        return np.array(values, np.int64)

    kernel, group = some(1, 2, 3, 3), r.choice([1, 1, channels])
    window = {"strides": some(1, 1, 2, 3), "pads": [r.randrange(k) for k in kernel * 2]}
    dilated = window | {"dilations": some(1, 1, 2), "group": group}
    operand = floats(*[r.choice([1, size]) for size in shape[r.randrange(rank + 1) :]])
    return r.choice(
        [
            ("Conv", [floats(group * r.choice([1, 5, 18]), channels // group, *kernel) / 3], dilated),
            ("ConvTranspose", [floats(channels, r.choice([1, 3, 17]), *kernel) / 3], dilated),
            (
                r.choice(["MaxPool", "AveragePool"]),
                [],
                window | {"kernel_shape": kernel, "ceil_mode": r.randrange(2)},
            ),
            ("AveragePool", [], window | {"kernel_shape": kernel, "count_include_pad": 1}),
            ("BatchNormalization", [abs(floats(channels, seed=i)) + 0.3 for i in range(4)], {}),
            (r.choice(["Relu", "Sigmoid", "Tanh", "HardSwish", "Neg", "GlobalAveragePool"]), [], {}),
            (r.choice(["Add", "Sub", "Mul", "Max", "Min", "PRelu"]), [operand], {}),
            (r.choice(["Add", "Sub", "Mul"]), [other], {}),
            ("Div", [abs(operand) + 1], {}),
            ("Concat", [other], {"axis": axis}),
            (r.choice(["Softmax", "LogSoftmax", "Flatten"]), [], {"axis": axis}),
            ("Transpose", [], {"perm": r.sample(range(rank), rank)}),
            ("Reshape", [ints(r.sample(shape, rank)[: r.randrange(4)] + [-1])], {}),
            (
                "Slice",
                [ints([v]) for v in (r.randint(-3, 3), r.choice([-99, -1, 99]), axis, r.choice([1, 2, -1]))],
                {},
            ),
            ("Gather", [ints([r.randrange(shape[axis]) for _ in range(4)])], {"axis": axis}),
            ("Pad", [ints(some(0, 0, 0, 1, count=2 * rank))], {"mode": r.choice(["constant", "edge"])}),
            (
                r.choice(["ReduceMean", "ReduceMax"]),
                [ints(r.sample(range(rank), r.randint(1, rank)))],
                {"keepdims": r.randrange(2)},
            ),
            ("MatMul", [floats(shape[-1], r.choice([1, 7, 20])) / 3], {}),
            (
                "Resize",
                ["", np.float32([1, 1, *some(0.5, 1, 1.5, 2, count=2)])],
                {"mode": r.choice(["nearest", "linear"])},
            ),
        ]
    )


def window_sticks_out(shape, attributes):
    """ONNX then defines no output, but ONNX Runtime gives one."""
    kernel = [] if attributes.get("ceil_mode") else attributes.get("kernel_shape", [])
    return any(
        k > size + sum(attributes["pads"][i :: len(kernel)])
        for i, (k, size) in enumerate(zip(kernel, shape[2:], strict=False))
    )


@dataclass
class Drawn:
    nodes: list
    constants: dict
    values: dict  # of the input and of each node, by name
    outputs: set

    def part(self, begin, end):
        """Some of the nodes. What they read from the others becomes an input."""
        return replace(self, nodes=self.nodes[begin:end], outputs={self.nodes[end - 1].output[0]})

    def save(self, path):
        """Returns the inputs."""
        made = {node.output[0] for node in self.nodes}
        read = [name for node in self.nodes for name in node.input if name not in made]
        inputs = {name: self.values[name] for name in read if name in self.values}
        constants = {name: self.constants[name] for name in read if name in self.constants}
        save_model(path, self.nodes, {name: x.shape for name, x in inputs.items()}, self.outputs, constants)
        return inputs

    def check(self, path):
        assert_like_onnx_runtime(path, self.save(path))

    def fails(self, path):
        try:
            self.check(path)
        except AssertionError:
            return True
        return False


def shrink(model, fails):
    """The shortest run of nodes that still fails, or else the whole model."""
    count = len(model.nodes)
    parts = (model.part(i, i + length) for length in range(1, count + 1) for i in range(count - length + 1))
    return next(filter(fails, parts), model)


def draw_model(seed, path):
    """Draws nodes freely, and keeps those that ONNX Runtime can run."""
    r = random.Random(seed)
    x = floats(
        r.choice([1, 1, 1, 2]),
        r.choice([1, 3, 8, 20]),
        *[r.randint(3, 14) for _ in range(r.choice([1, 2, 2]))],
    )
    values, nodes, constants = {"x": x}, [], {}
    quiet = onnxruntime.SessionOptions()
    quiet.log_severity_level = 4
    while len(nodes) < 7:
        first, name = list(values)[-1], f"t{len(nodes)}"
        op, more, attributes = draw_node(r, list(values[first].shape), r.choice(list(values)))
        if window_sticks_out(values[first].shape, attributes):
            continue
        inputs = [item if isinstance(item, str) else f"{name}_{i}" for i, item in enumerate(more)]
        added = {key: item for key, item in zip(inputs, more, strict=True) if not isinstance(item, str)}
        node = make_node(op, [first, *inputs], [name], **attributes)
        save_model(path, [*nodes, node], {"x": x.shape}, [name], constants | added)
        try:
            y = onnxruntime.InferenceSession(path, quiet).run(None, {"x": x})[0]
        except Exception:  # its exceptions share no other base
            continue
        if 1 < y.size < 20000 and 1 <= y.ndim <= 4 and 1e-2 < np.abs(y).max() < 100:
            nodes, constants, values[name] = [*nodes, node], constants | added, y
    return Drawn(nodes, constants, values, {nodes[-1].output[0], r.choice(nodes).output[0]})


@pytest.mark.parametrize("seed", range(int(os.environ.get("INGOT_SEEDS", "40"))))
def test_random_model(seed, tmp_path):
    path = tmp_path / "m.onnx"
    model = draw_model(seed, path)
    if model.fails(path):
        smallest = shrink(model, lambda part: part.fails(path))
        print(f"seed {seed} shrinks to {path}:", *map(printable_node, smallest.nodes), sep="\n")
        smallest.check(path)
        pytest.fail("it failed once, and then passed")


def test_a_failing_model_shrinks_to_one_that_runs(tmp_path):
    model = draw_model(1, tmp_path / "m.onnx")
    culprits = model.nodes[3:5]
    smallest = shrink(model, lambda part: all(node in part.nodes for node in culprits))
    assert smallest.nodes == culprits
    smallest.check(tmp_path / "m.onnx")
