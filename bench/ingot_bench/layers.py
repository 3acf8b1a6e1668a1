"""Each kind of layer alone beside ONNX Runtime, with the changes of layout at both ends included."""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from . import peers, zoo
from .compiled import INGOT, Compiled, Engine, output_of
from .measure import alternate, print_head, print_row, relative_error

Layer = Callable[[Tensor], Tensor]


def conv(
    inputs: int, outputs: int, size: int, stride: int = 1, dilation: int = 1, groups: int = 1
) -> nn.Module:
    return nn.Conv2d(inputs, outputs, size, stride, size // 2 * dilation, dilation, groups)


# Each takes the number of input channels.
IMAGE_LAYERS: dict[str, Callable[[int], Layer]] = {
    "conv 1x1": lambda c: conv(c, 2 * c, 1),
    "conv 1x1 to 1": lambda c: conv(c, 1, 1),
    "conv 3x3": lambda c: conv(c, c, 3),
    "conv 3x3 to 3": lambda c: conv(c, 3, 3),
    "conv 3x3 stride 2": lambda c: conv(c, 2 * c, 3, stride=2),
    "conv 3x3 dilation 4": lambda c: conv(c, c, 3, dilation=4),
    "conv 3x3 in 2 groups": lambda c: conv(c, c, 3, groups=2),
    "conv 5x5": lambda c: conv(c, 24, 5),
    "depthwise 3x3": lambda c: conv(c, c, 3, groups=c),
    "depthwise 7x7": lambda c: conv(c, c, 7, groups=c),
    "transposed conv 4x4": lambda c: nn.ConvTranspose2d(c, c // 2, 4, 2, 1),
    "batch norm": nn.BatchNorm2d,
    "prelu": nn.PReLU,
    "relu": lambda _: torch.relu,
    "silu": lambda _: functional.silu,
    "gelu": lambda _: functional.gelu,
    "tanh": lambda _: torch.tanh,
    "add": lambda _: lambda x: x + x,
    "gate": lambda _: lambda x: x * x.mean((2, 3), keepdim=True),
    "max pool 2x2": lambda _: nn.MaxPool2d(2),
    "max pool 3x3": lambda _: nn.MaxPool2d(3, 2, 1),
    "max pool 9x9": lambda _: nn.MaxPool2d(9, 1, 4),
    "average pool 3x3": lambda _: nn.AvgPool2d(3, 1, 1),
    "global average": lambda _: nn.AdaptiveAvgPool2d(1),
    "softmax of channels": lambda _: nn.Softmax(1),
    "softmax of lines": lambda _: nn.Softmax(3),
    "nearest x2": lambda _: nn.Upsample(scale_factor=2),
    "bilinear x2": lambda _: nn.Upsample(scale_factor=2, mode="bilinear"),
    "pad": lambda _: nn.ZeroPad2d(2),
    "reflect": lambda _: nn.ReflectionPad2d(2),
    "concat": lambda _: lambda x: torch.cat([x, x], 1),
    "slice": lambda _: lambda x: x[:, :, ::2, 1:],
    "transpose": lambda _: lambda x: x.permute(0, 2, 3, 1),
    "pixel unshuffle": lambda _: nn.PixelUnshuffle(2),
}
IMAGES = [(4, 10, 14), (2, 300, 402), (40, 58, 90), (320, 18, 22)]
MATRICES = [(10, 3), (300, 70), (70, 5000), (20000, 1), (3000, 3000)]


def as_module(layer: Layer) -> nn.Module:
    if isinstance(layer, nn.Module):
        return layer
    module = nn.Module()
    module.forward = layer
    return module


def cases() -> list[tuple[str, Callable[[], Layer], tuple[int, ...]]]:
    return [
        *((name, partial(make, shape[0]), shape) for name, make in IMAGE_LAYERS.items() for shape in IMAGES),
        *(
            (f"linear to {outputs}", partial(nn.Linear, inputs, outputs), (inputs,))
            for inputs, outputs in MATRICES
        ),
    ]


def compare(
    layer: Layer, shape: tuple[int, ...], folder: Path, options: argparse.Namespace
) -> list[tuple[float, float]]:
    """The seconds of ingot and of ONNX Runtime, for each number of threads."""
    model, x = folder / "layer.onnx", torch.randn(1, *shape)
    zoo.export(as_module(layer).eval(), x, model)
    output_of(INGOT, "import", model, folder, "--prefix", "Layer")
    compiled = Compiled((folder / "Layer.graph").read_text(), ["--platform", options.platform])
    times = []
    for threads in options.threads:
        with Engine(compiled, np.fromfile(folder / "Layer.params", np.uint8), threads) as engine:
            tensors = {a["output"]: engine.tensors[a["name"]] for a in compiled.plan["arguments"]}
            tensors[False].ravel()[:] = x.numpy().ravel()
            peer = peers.onnx_runtime(model, x.numpy(), threads)
            engine.runner()()  # the first call meets fresh pages
            peer()
            seconds = alternate({"ingot": engine.runner(), "peer": peer}, options.rounds, burst=0.02)
            if not relative_error(tensors[True], peer()) < 1e-4:
                raise SystemExit(f"{layer} on {shape}: the outputs differ")
            times.append((seconds["ingot"], seconds["peer"]))
    return times


def run(options: argparse.Namespace) -> None:
    print_head(
        "Layer",
        "Input",
        *(f"{title}, {threads} thread(s)" for threads in options.threads for title in ("ingot us", "Speed")),
    )
    with tempfile.TemporaryDirectory() as folder:
        for name, make, shape in cases():
            if not options.names or any(word in name for word in options.names):
                times = compare(make(), shape, Path(folder), options)
                cells = (
                    cell for ours, theirs in times for cell in (f"{1e6 * ours:.1f}", f"{theirs / ours:.2f}x")
                )
                print_row([name, "x".join(map(str, shape)), *cells])
