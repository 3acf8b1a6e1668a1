"""This machine's limits, and timing that is fair to each contender."""

import json
import platform as host
import re
import statistics
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .compiled import INGOT, Array, output_of, seconds_for


@dataclass(frozen=True)
class Limits:
    float_gflops: float
    int8_gops: float
    read_gbps: float


def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    found = [
        re.search(rf"^{key}\s*: (.*)", text, re.MULTILINE) for key in ("model name", "cpu family", "model")
    ]
    return "{} (family {}, model {})".format(*(m[1] for m in found if m)) if all(found) else host.machine()


def measure_limits(platform: str, threads: int) -> Limits:
    return Limits(**json.loads(output_of(INGOT, "limits", "--platform", platform, "--threads", str(threads))))


def alternate(
    contenders: Mapping[str, Callable[[], object]], rounds: int, burst: float = 0.15
) -> dict[str, float]:
    """The seconds of one call of each: the median over rounds of the best in a burst of calls.

    A pause before each burst lets the previous contender's threads stop spinning.
    """
    bests: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            time.sleep(burst * 2 / 3)
            end = time.perf_counter() + burst
            times = [seconds_for(run)]
            while time.perf_counter() < end:
                times.append(seconds_for(run))
            bests[name].append(min(times))
    return {name: statistics.median(times) for name, times in bests.items()}


def relative_error(got: Array, expected: Array) -> float:
    """The largest difference, relative to the largest expected value."""
    return float(np.abs(got.ravel() - expected.ravel()).max() / np.abs(expected).max())


def print_row(cells: Iterable[object]) -> None:
    print("| " + " | ".join(str(cell) for cell in cells) + " |", flush=True)


def print_head(*titles: str) -> None:
    print()
    print_row(titles)
    print_row("---" for _ in titles)
