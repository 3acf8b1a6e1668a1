"""Compiles a graph with ingot, builds the C, and calls it through ctypes."""

import ctypes
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[2]
INGOT = os.environ.get("INGOT", str(ROOT / "build" / "ingot"))
CC = os.environ.get("CC", "gcc")

Array = NDArray[Any]
Tensors = dict[str, Array]


def output_of(*command: str | Path, stdin: str = "") -> str:
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout


def load_c(source: str, *flags: str) -> ctypes.CDLL:
    """The source may include the project's files."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "library.so"
        compiler = (CC, "-O2", "-fPIC", "-shared", "-pthread", *flags)
        output_of(*compiler, "-I", ROOT, "-o", path, "-xc", "-", stdin=source)
        return ctypes.CDLL(str(path))


def seconds_for(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def aligned_zeros(shape: list[int]) -> Array:
    """Floats that begin on a cache line, as a peer's own tensors do."""
    raw = np.zeros(int(np.prod(shape)) + 16, np.float32)
    return raw[-raw.ctypes.data % 64 // 4 :][: raw.size - 16].reshape(shape)


class Compiled:
    """A built network, with what `ingot explain` says of it."""

    def __init__(self, graph: str, options: list[str]) -> None:
        self._graph = graph
        self.plan = json.loads(output_of(INGOT, "explain", "-", "--json", *options, stdin=graph))
        with tempfile.TemporaryDirectory() as name:
            source = Path(name) / f"{self.plan['prefix']}.c"
            code, library = source.with_suffix(".o"), source.with_suffix(".so")
            self.compile_seconds = seconds_for(
                lambda: output_of(INGOT, "compile", "-", name, *options, stdin=graph)
            )
            self.source_bytes = source.stat().st_size
            self.build_seconds = seconds_for(lambda: output_of(CC, "-O2", "-fPIC", "-c", source, "-o", code))
            caller = Path(name) / "caller.c"
            caller.write_text(self._caller())
            output_of(CC, "-O2", "-fPIC", "-shared", "-pthread", code, caller, "-o", library, "-lm")
            self._library = ctypes.CDLL(str(library))

    def _caller(self) -> str:
        """It takes the tensors as one array, since ctypes spends longer on hundreds than tiny layers do."""
        prefix, batched = self.plan["prefix"], self.plan["max_batch"] > 1
        call = "InferenceBatch(engine, batch" if batched else "Inference(engine"
        tensors = "".join(f", tensors[{i}]" for i in range(len(self.plan["arguments"])))
        return f"""#include "{prefix}.h"
            void {prefix}Call({prefix}Engine *engine, ptrdiff_t batch, float **tensors)
            {{ {prefix}Engine{call}{tensors}); }}"""

    def random_params(self) -> Array:
        with tempfile.TemporaryDirectory() as name:
            output_of(INGOT, "random-params", "-", Path(name) / "params", stdin=self._graph)
            return np.fromfile(Path(name) / "params", np.uint8)

    def fields(self, params: Array) -> Tensors:
        """A view of each field of the parameters."""
        types = {"float": "float32"}
        return {
            f["name"]: np.ndarray(
                f["shape"], types.get(f["type"], f["type"].removesuffix("_t")), params.data, f["offset"]
            )
            for f in self.plan["params"]
        }

    def function(self, name: str) -> Any:
        return self._library[self.plan["prefix"] + name]

    def create(self, kind: str, origin: ctypes.c_void_p, threads: int) -> ctypes.c_void_p:
        function = self.function(kind + "Create")
        function.restype = ctypes.c_char_p
        created = ctypes.c_void_p()
        if error := function(ctypes.byref(created), origin, ctypes.c_ssize_t(threads)):
            raise RuntimeError(error.decode())
        return created


class Engine:
    """A Net and one Engine on it, with tensors for the largest batch."""

    def __init__(self, compiled: Compiled, params: Array, threads: int) -> None:
        self._compiled = compiled
        start = time.perf_counter()
        self._net = compiled.create("Net", ctypes.c_void_p(params.ctypes.data), threads)
        self.create_seconds = time.perf_counter() - start
        self._engine = compiled.create("Engine", self._net, threads)
        plan = compiled.plan
        self.tensors = {a["name"]: aligned_zeros([plan["max_batch"], *a["shape"]]) for a in plan["arguments"]}
        self.memory_bytes: int = plan["arena_bytes"] + threads * plan["scratch_bytes"]

    def __enter__(self) -> "Engine":
        return self

    def __exit__(self, *_: object) -> None:
        self._compiled.function("EngineDestroy")(self._engine)
        self._compiled.function("NetDestroy")(self._net)

    def runner(self, batch: int = 1, tensors: Iterable[Array] | None = None) -> Callable[[], object]:
        """Runs on its own tensors, unless it is given others."""
        addresses = [tensor.ctypes.data for tensor in tensors or self.tensors.values()]
        pointers = (ctypes.c_void_p * len(addresses))(*addresses)
        return partial(self._compiled.function("Call"), self._engine, ctypes.c_ssize_t(batch), pointers)
