"""The probes of `ingot limits`, run in this process so that they can take turns with the contenders."""

import ctypes
import json
from dataclasses import dataclass
from functools import cache

from .compiled import INGOT, load_c, output_of


@dataclass(frozen=True)
class Limits:
    float_gflops: float
    int8_gops: float
    read_gbps: float


@cache
def load_probes(platform: str) -> tuple[ctypes.CDLL, ctypes.c_void_p]:
    """The library, and the memory that it reads."""
    graph = "Input ToTensor=x Channels=1 Activation FromTensor=x ToTensor=y Kind=ReLU Output FromTensor=y"
    graph = f"Config Prefix=Probe {graph}"
    name = json.loads(output_of(INGOT, "explain", "-", "--json", "--platform", platform, stdin=graph))[
        "platform"
    ]
    files = [f"runtime/vector/{name}.h", f"runtime/bytes/{name}.h", "templates/probes/limits.h"]
    library = load_c("".join(f'#include "{file}"\n' for file in files))
    library.ingot_limits.restype = ctypes.c_char_p
    library.ingot_limits_memory.restype = ctypes.c_void_p
    return library, ctypes.c_void_p(library.ingot_limits_memory())


def measure_limits(platform: str, threads: int, trials: int) -> Limits:
    library, memory = load_probes(platform)
    rates = (ctypes.c_double * 3)()
    if error := library.ingot_limits(ctypes.c_ssize_t(threads), trials, memory, rates):
        raise RuntimeError(error.decode())
    return Limits(*rates)
