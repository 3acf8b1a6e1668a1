"""Writes one of ingot's example networks as an ONNX model for the peers."""

import re
from typing import Any

import onnx
from onnx import helper, numpy_helper

from .compiled import Tensors


def _nodes(word: str, keys: dict[str, str]) -> list[onnx.NodeProto]:
    name = keys["ToTensor"]
    reads = [value for key, value in sorted(keys.items()) if key.startswith("FromTensor")]

    def node(operator: str, *fields: str, **attributes: Any) -> list[onnx.NodeProto]:
        return [helper.make_node(operator, reads + [name + field for field in fields], [name], **attributes)]

    def pair(key: str, default: int) -> list[int]:
        return [int(keys.get(key + axis, default)) for axis in "HW"]

    pads = pair("Padding", 0) * 2
    match word, keys.get("Kind", ""):
        case "Conv", _:
            window = {"strides": pair("Stride", 1), "dilations": pair("Dilation", 1), "pads": pads}
            return node("Conv", "Weights", "Biases", group=int(keys.get("Groups", 1)), **window)
        case "FullyConnected", _:
            flatten = helper.make_node("Flatten", [reads[0]], [name + "Flat"])
            reads = [name + "Flat"]
            return [flatten, *node("Gemm", "Weights", "Biases", transB=1)]
        case "BatchNorm", _:
            return node(
                "BatchNormalization", "Scales", "Shifts", "Means", "Variances", epsilon=float(keys["Epsilon"])
            )
        case "Activation", "ReLU":
            return node("Relu")
        case "Pooling", "AvgGlobal":
            return node("GlobalAveragePool")
        case "Pooling", kind if size := re.search(r"(\d)x", kind):
            operator = "MaxPool" if kind.startswith("Max") else "AveragePool"
            return node(operator, kernel_shape=[int(size[1])] * 2, strides=[2, 2], pads=pads)
        case "Add", _:
            return node("Add")
        case "Concat" | "Softmax", _:
            return node(word, axis=1)
    raise ValueError(f"no ONNX form for {word} {keys}")


def to_onnx(graph: str, plan: dict[str, Any], fields: Tensors) -> onnx.ModelProto:
    """`graph` has one statement on each line, each after those that it reads."""
    nodes = []
    weights = dict(fields)
    for word, *pairs in filter(None, (line.partition("#")[0].split() for line in graph.splitlines())):
        keys = dict(pair.split("=") for pair in pairs)
        if word not in ("Config", "Input", "Output"):
            nodes += _nodes(word, keys)
        if word == "FullyConnected":
            matrix = weights[keys["ToTensor"] + "Weights"]
            weights[keys["ToTensor"] + "Weights"] = matrix.reshape(len(matrix), -1)

    def values(output: bool) -> list[onnx.ValueInfoProto]:
        return [
            helper.make_tensor_value_info(
                a["name"], onnx.TensorProto.FLOAT, None if output else [1, *a["shape"]]
            )
            for a in plan["arguments"]
            if a["output"] == output
        ]

    initializers = [numpy_helper.from_array(array, name) for name, array in weights.items()]
    body = helper.make_graph(nodes, plan["prefix"], values(False), values(True), initializers)
    return helper.make_model(body, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
