"""Keeps out of the results those rounds in which the host ran another machine's thread on the same cores."""

import ctypes
import statistics
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from .compiled import load_c

SAMPLES = 15  # of about 0.4 ms


@cache
def load_probe() -> ctypes.CDLL:
    library = load_c('#include "bench/ingot_bench/width.c"\n', "-funroll-loops")
    library.instructions_a_cycle.restype = ctypes.c_double
    return library


def own_width() -> float:
    return float(statistics.median(load_probe().instructions_a_cycle() for _ in range(SAMPLES)))


def least_width(threads: int) -> float:
    """The instructions a cycle of the worst placed of so many threads, the caller among them."""
    load_probe()
    with ThreadPoolExecutor(threads) as pool:
        others = [pool.submit(own_width) for _ in range(threads - 1)]
        return min([own_width(), *(other.result() for other in others)])


def has_width(threads: int, width: float | None) -> bool:
    return width is None or least_width(threads) >= width
