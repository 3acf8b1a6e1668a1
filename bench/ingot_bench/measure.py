"""Timing that is fair to each contender."""

import platform as host
import re
import statistics
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from .compiled import Array, seconds_for


def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    found = [
        re.search(rf"^{key}\s*: (.*)", text, re.MULTILINE) for key in ("model name", "cpu family", "model")
    ]
    return "{} (family {}, model {})".format(*(m[1] for m in found if m)) if all(found) else host.machine()


def typical(rounds: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """The median of each time, once each round's own pace is taken out.

    A shared host's speed changes from second to second, so only times of one round compare.
    """
    paces = [statistics.geometric_mean(times.values()) for times in rounds]
    return {
        name: statistics.median(paces)
        * statistics.median(times[name] / pace for times, pace in zip(rounds, paces, strict=True))
        for name in rounds[0]
    }


def wait_until_idle() -> None:
    """Lets the previous contender's threads stop spinning, which takes ONNX Runtime's 50 ms."""
    for _ in range(100):
        start = time.process_time()
        time.sleep(0.01)
        if time.process_time() - start < 0.002:
            return
    raise SystemExit("a contender's threads never go idle")


def best_of_burst(run: Callable[[], object], burst: float) -> float:
    wait_until_idle()
    end = time.perf_counter() + burst
    best = seconds_for(run)
    while time.perf_counter() < end:
        best = min(best, seconds_for(run))
    return best


def alternate(
    contenders: Mapping[str, Callable[[], object]], rounds: int, burst: float = 0.15
) -> dict[str, float]:
    """The seconds of one call of each."""
    return typical(
        [{name: best_of_burst(run, burst) for name, run in contenders.items()} for _ in range(rounds)]
    )


def relative_error(got: Array, expected: Array) -> float:
    """The largest difference, relative to the largest expected value."""
    return float(np.abs(got.ravel() - expected.ravel()).max() / np.abs(expected).max())


def print_row(cells: Iterable[object]) -> None:
    print("| " + " | ".join(str(cell) for cell in cells) + " |", flush=True)


def print_head(*titles: str) -> None:
    print()
    print_row(titles)
    print_row("---" for _ in titles)
