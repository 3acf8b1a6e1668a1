"""Float networks beside ONNX Runtime, OpenVINO and ncnn."""

import argparse
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from . import peers
from .compiled import INGOT, Array, Compiled, Engine, output_of, seconds_for
from .graph_to_onnx import to_onnx
from .measure import alternate, print_head, print_row, relative_error

SUITES = {
    "networks": [
        "resnet18",
        "resnet50",
        "resnext50_32x4d",
        "densenet121",
        "vgg16",
        "squeezenet1_1",
        "mobilenet_v2",
        "efficientnet_b0",
        "unet",
        "yolov8n",
    ],
    "small": ["mlp", "resnet20"],
    "examples": ["ResNet50", "DenseNet121", "ResNeXt50"],
    "int16": ["ResNet50", "ResNeXt50", "DenseNet121", "resnet18", "vgg16"],
}
PEERS = ["ONNX Runtime", "OpenVINO", "ncnn"]
BFLOAT16 = "OpenVINO bf16"


@dataclass
class Case:
    name: str
    model: Path
    graph: str
    params: Array


def prepare(name: str, folder: Path) -> Case:
    """One of ingot's examples if the name has a capital, and otherwise a network of zoo.py."""
    model = folder / f"{name.replace('@', '_')}.onnx"
    if name[0].isupper():
        graph = output_of(INGOT, "example", name)
        compiled = Compiled(graph, ["--platform", "portable"])
        params = compiled.random_params()
        onnx.save(to_onnx(graph, compiled.plan, compiled.fields(params)), model)
    else:
        if not model.exists():
            from . import zoo  # PyTorch is slow to load, and only this needs it

            zoo.export(*zoo.build(name), model)
        output_of(INGOT, "import", model, folder, "--prefix", "Network")
        graph, params = (
            (folder / "Network.graph").read_text(),
            np.fromfile(folder / "Network.params", np.uint8),
        )
    if not model.with_suffix(".ncnn.param").exists():
        peers.convert_for_ncnn(model)
    return Case(name, model, graph, params)


def load_peers(case: Case, x: Array, threads: int, int16: bool) -> dict[str, peers.Runner]:
    loaded = zip(
        PEERS,
        (load(case.model, x, threads) for load in (peers.onnx_runtime, peers.open_vino, peers.nc_nn)),
        strict=True,
    )
    runners = {name: run for name, run in loaded if run}
    return runners | ({BFLOAT16: peers.open_vino(case.model, x, threads, "bf16")} if int16 else {})


def compare_speed(
    case: Case, compiled: Compiled, threads: int, options: argparse.Namespace
) -> dict[str, float]:
    """Prints a row, and returns the speed against the fastest peer, and perhaps against bfloat16."""
    int16 = options.suite == "int16"
    with Engine(compiled, case.params, threads) as engine:
        inputs, outputs = (
            [engine.tensors[a["name"]] for a in compiled.plan["arguments"] if a["output"] == o]
            for o in (False, True)
        )
        x = inputs[0]
        x[:] = np.random.default_rng(2).normal(size=x.shape)
        runners = load_peers(case, x, threads, int16)
        seconds = alternate({"ingot": engine.runner(), **runners}, options.rounds)
        expected = runners[PEERS[0]]()
        errors = {name: relative_error(run(), expected) for name, run in runners.items()}
        errors["ingot"] = relative_error(outputs[0], expected)
    if not errors["ingot"] <= (1e-2 if int16 else 1e-3):
        raise SystemExit(f"{case.name}: the outputs differ by {errors['ingot']:.1e}")
    agreeing = [name for name in PEERS if errors.get(name, 1) < 1e-2]
    ratios = {"the fastest float32 peer": min(seconds[name] for name in agreeing) / seconds["ingot"]}
    cells = [
        f"{1e3 * seconds[name]:.4g}" if name in ("ingot", *agreeing) else "failed"
        for name in ("ingot", *PEERS)
    ]
    cells += [f"{next(iter(ratios.values())):.2f}x", f"{errors['ingot']:.1e}"]
    if int16:
        ratios[BFLOAT16] = seconds[BFLOAT16] / seconds["ingot"]
        cells += [f"{1e3 * seconds[BFLOAT16]:.4g}", f"{errors[BFLOAT16]:.1e}"]
    print_row([case.name, threads, *cells])
    return ratios


def measure_costs(
    case: Case, compiled: Compiled, options: argparse.Namespace, flags: list[str]
) -> list[object]:
    threads = max(options.threads)
    ours, theirs = [], []
    for _ in range(3):  # a virtual machine's first touch of a page costs more than either load
        with Engine(compiled, case.params, threads) as engine:
            ours.append(engine.create_seconds)
        theirs.append(seconds_for(lambda: peers.onnx_runtime(case.model, case.params, threads)))
    batched = Compiled(case.graph.replace("Config ", "Config MaxBatch=8 ", 1), flags)
    with Engine(compiled, case.params, threads) as single, Engine(batched, case.params, threads) as eight:
        for tensor in eight.tensors.values():
            tensor[:] = np.random.default_rng(0).random(tensor.shape, np.float32)
        calls = [single.runner(1, [tensor[i] for tensor in eight.tensors.values()]) for i in range(8)]
        contenders: dict[str, Callable[[], object]] = {
            "apart": lambda: [call() for call in calls],
            "together": eight.runner(8),
        }
        seconds = alternate(contenders, options.rounds, 0.5)
    return [
        case.name,
        f"{compiled.compile_seconds:.3f}",
        compiled.source_bytes // 1000,
        f"{compiled.build_seconds:.1f}",
        f"{1e3 * min(ours):.0f}",
        f"{1e3 * min(theirs):.0f}",
        f"{engine.memory_bytes / 1e6:.1f}",
        f"{compiled.plan['net_bytes'] / compiled.plan['params_bytes']:.2f}",
        f"{seconds['apart'] / seconds['together']:.2f}x",
    ]


def run(options: argparse.Namespace) -> None:
    int16 = options.suite == "int16"
    flags = ["--platform", options.platform, "--precision", "int16" if int16 else "float32"]
    print(peers.versions())
    print_head(
        "Network",
        "Threads",
        "ingot ms",
        *PEERS,
        "Speed",
        "Error",
        *([BFLOAT16, "Its error"] if int16 else []),
    )
    ratios: dict[tuple[str, int], list[float]] = defaultdict(list)
    costs = []
    with tempfile.TemporaryDirectory() as temporary:
        for name in options.names or SUITES[options.suite]:
            case = prepare(name, options.keep or Path(temporary))
            compiled = Compiled(case.graph, flags)
            for threads in options.threads:
                for peer, ratio in compare_speed(case, compiled, threads, options).items():
                    ratios[peer, threads].append(ratio)
            if options.costs:
                costs.append(measure_costs(case, compiled, options, flags))
    print()
    for (peer, threads), values in ratios.items():
        print(
            f"Against {peer} on {threads} thread(s): "
            f"mean {statistics.geometric_mean(values):.2f}x, worst {min(values):.2f}x"
        )
    if costs:
        print_head(
            "Network",
            "ingot compile s",
            "C file KB",
            "cc -O2 s",
            "NetCreate ms",
            "ONNX Runtime load ms",
            "Engine MB",
            "Net / Params",
            "Speed in a batch of 8",
        )
    for row in costs:
        print_row(row)
