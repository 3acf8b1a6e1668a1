"""Quantized layers beside ggml and ik_llama.cpp, on weights that exceed the cache."""

import argparse
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from operator import itemgetter

import numpy as np

from .compiled import Array, Compiled, Engine
from .free_cores import has_width
from .ggml import TYPES, Chains, Ggml, find_peers
from .limits import measure_limits
from .measure import best_of_burst, print_head, print_row, typical, wait_until_idle

DEFAULT = [
    "Q4_0",
    "Q8_0",
    "Q4_K",
    "Q6_K",
    "IQ3_K_R4",
    "GPTQ2",
    "GPTQ3",
    "GPTQ4",
    "GPTQ8",
    "QuipD4",
    "QuipE8P",
    "QuipHI",
]
WEIGHTS, MOST_PAIRS = 230_000_000, 150
BURST, PATIENCE = 0.08, 300  # seconds

Ratios = dict[tuple[str, int, int], list[float]]


def write_graph(format_name: str, width: int, hidden: int, most_rows: int) -> tuple[str, int]:
    """Pairs of layers, width -> hidden -> width. Each has its own input, so that values stay finite.

    Tiny shapes stop short of WEIGHTS, and then stay in the cache.
    """
    keys = f"Format={format_name}" + (" GroupSize=128" if format_name.startswith("GPTQ") else "")
    keys += " Activations=BFloat16" if format_name == "BF16" else ""  # ggml rounds too
    pairs = min(-(-WEIGHTS // (2 * width * hidden)), MOST_PAIRS)
    text = f"Config Prefix=Chains MaxBatch={max(most_rows, 2)}\n"
    for i in range(pairs):
        text += f"""Input ToTensor=x{i} Channels={width}
            QuantizedLinear FromTensor=x{i} ToTensor=h{i} ToChannels={hidden} {keys}
            QuantizedLinear FromTensor=h{i} ToTensor=y{i} ToChannels={width} {keys}
            Output FromTensor=y{i}\n"""
    return text, pairs


def limit_seconds(compiled: Compiled, int8: bool, rows: int, platform: str, threads: int) -> dict[str, float]:
    """For reading the upstream bytes, and for the arithmetic."""
    limits = measure_limits(platform, threads, trials=2)
    flops = rows * sum(step["flops"] for step in compiled.plan["steps"])
    rate = limits.int8_gops if int8 else limits.float_gflops
    return {
        "memory": compiled.plan["params_bytes"] / limits.read_gbps / 1e9,
        "arithmetic": flops / rate / 1e9,
    }


def time_round(
    ours: Callable[[], object],
    theirs: dict[str, Callable[[], Array]],
    limits: Callable[[], dict[str, float]],
    is_free: Callable[[], bool],
) -> dict[str, float]:
    """A shared host's clock and bandwidth change from moment to moment, so the limits are measured
    just before ingot's turn and just after. The stricter counts. The round begins again, whatever its times,
    unless the cores are free at both ends of that turn."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        if not is_free():
            continue
        seconds = {name: best_of_burst(run, BURST) for name, run in theirs.items()}
        wait_until_idle()
        before = limits()
        if is_free():
            seconds["ingot"] = best_of_burst(ours, BURST)
            wait_until_idle()
            if is_free():
                return seconds | {bound: min(before[bound], after) for bound, after in limits().items()}
    raise SystemExit(f"the cores were not free for {PATIENCE} seconds; the limits above give their width")


def limit_share(seconds: dict[str, float]) -> str:
    bound = max("memory", "arithmetic", key=seconds.__getitem__)
    return f"{seconds[bound] / seconds['ingot']:.0%} of {bound}"


def agreeing_peers(ours: Array, theirs: dict[str, Callable[[], Array]], name: str) -> list[str]:
    """A peer with another result is not compared. If no peer has ingot's, the fault may be ingot's."""
    results = {peer: run().ravel() for peer, run in theirs.items()}
    agreeing = [p for p, y in results.items() if np.linalg.norm(ours.ravel() - y) < 3e-2 * np.linalg.norm(y)]
    if theirs and not agreeing:
        raise SystemExit(f"{name}: ingot's result differs from every peer's")
    return agreeing


def compare(
    name: str,
    shape: str,
    options: argparse.Namespace,
    peers: list[Ggml],
    ratios: Ratios,
) -> None:
    width, hidden = map(int, shape.split("x"))
    if ("_K" in name or name == "IQ4_XS") and width % 256 + hidden % 256 > 0:
        return
    int8 = name in TYPES and "F16" not in name
    graph, pairs = write_graph(name, width, hidden, max(options.rows))
    compiled = Compiled(graph, ["--platform", options.platform])
    params = compiled.random_params()
    fields = compiled.fields(params)
    for key, values in fields.items():
        if key.endswith("Biases"):
            values[:] = 0
    rivals = {
        peer.name: Chains(
            peer,
            name,
            [
                [(width, hidden, fields[f"h{i}Weights"]), (hidden, width, fields[f"y{i}Weights"])]
                for i in range(pairs)
            ],
        )
        for peer in peers
        if peer.has(name)
    }
    for threads in options.threads:
        with Engine(compiled, params, threads) as engine:
            for rows in options.rows:
                x = np.random.default_rng(rows).normal(size=(rows, width)).astype(np.float32)
                for i in range(pairs):
                    engine.tensors[f"x{i}"][:rows, :, 0, 0] = x
                theirs = {peer: chains.runner(x, threads) for peer, chains in rivals.items()}
                limits = partial(limit_seconds, compiled, int8, rows, options.platform, threads)
                is_free = partial(has_width, threads, options.free_cores)
                rounds = [
                    time_round(engine.runner(rows), theirs, limits, is_free) for _ in range(options.rounds)
                ]
                seconds = typical(rounds)
                best = min(rounds, key=itemgetter("ingot"))
                speeds = dict.fromkeys(theirs, "differs")
                for peer_name in agreeing_peers(engine.tensors["y0"][:rows], theirs, name):
                    ratio = seconds[peer_name] / seconds["ingot"]
                    ratios[peer_name, threads, rows].append(ratio)
                    speeds[peer_name] = f"{ratio:.2f}x"
                cells = [speeds.get(peer.name, "") for peer in peers]
                shares = [limit_share(seconds), limit_share(best)]
                print_row([name, shape, threads, rows, f"{1e3 * seconds['ingot']:.2f}", *shares, *cells])
    for chains in rivals.values():
        chains.close()


def run(options: argparse.Namespace) -> None:
    peers = [] if options.alone else find_peers()
    for peer in peers:
        print(f"{peer.name} was built with {peer.features()}")
    print_head(
        "Format",
        "Shape",
        "Threads",
        "Rows",
        "ingot ms",
        "Limit reached",
        "In the fastest round",
        *(f"Speed / {peer.name}" for peer in peers),
    )
    ratios: Ratios = defaultdict(list)
    for shape in options.shapes:
        for name in options.names or DEFAULT:
            compare(name, shape, options, peers, ratios)
    print_head("Peer", "Threads", *(f"{rows} rows" for rows in options.rows))
    for peer_name, threads in sorted({key[:2] for key in ratios}):
        print_row(
            [
                peer_name,
                threads,
                *(
                    f"{statistics.geometric_mean(ratios[peer_name, threads, rows]):.2f}x"
                    for rows in options.rows
                ),
            ]
        )
