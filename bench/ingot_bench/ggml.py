"""ggml, from llama.cpp or from ik_llama.cpp, called through ctypes with its best weight layout."""

import ctypes
import importlib.util
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .compiled import Array

TYPES = {
    "F16": 1,
    "Q4_0": 2,
    "Q5_0": 6,
    "Q8_0": 8,
    "Q2_K": 10,
    "Q3_K": 11,
    "Q4_K": 12,
    "Q5_K": 13,
    "Q6_K": 14,
}
TYPES |= {"IQ4_NL": 20, "IQ4_XS": 23, "BF16": 30, "IQ3_K_R4": 338}
FLOAT32 = 0
MATRICES = 4096

Word = ctypes.c_ssize_t
IGNORE_LOG = ctypes.CFUNCTYPE(None, ctypes.c_int, Word, Word)(lambda _level, _text, _user: None)


class InitParams(ctypes.Structure):
    _fields_ = (("bytes", ctypes.c_size_t), ("buffer", ctypes.c_void_p), ("no_alloc", ctypes.c_bool))


class Ggml:
    """Every argument and result that matters here fits an integer register."""

    def __init__(self, name: str, library: Path) -> None:
        self.name = name
        self._library = ctypes.CDLL(str(library))
        self._is_ik = hasattr(self._library, "iqk_repack_tensor")
        if not self._is_ik:
            self("ggml_log_set", IGNORE_LOG, 0)

    def __call__(self, function: str, *arguments: Any) -> int:
        pointer = self._library[function]
        pointer.restype = Word
        return int(pointer(*(Word(a) if isinstance(a, int) else a for a in arguments)))

    def has(self, format_name: str) -> bool:
        return format_name in TYPES and (self._is_ik or TYPES[format_name] < 100)

    def features(self) -> str:
        return " ".join(f for f in ("avx2", "avx512", "avx512_vnni") if self(f"ggml_cpu_has_{f}") & 1)

    def context(self) -> int:
        return self("ggml_init", InitParams(MATRICES * 2048, None, True))

    def weight_buffer_types(self) -> list[int]:
        """The best first."""
        repacked = [] if self._is_ik else [self("_Z35ggml_backend_cpu_repack_buffer_typev")]
        return [*repacked, self("ggml_backend_cpu_buffer_type")]

    def repack(self, tensor: int) -> None:
        if self._is_ik:
            self("iqk_repack_tensor", tensor)


def find_peers() -> list[Ggml]:
    """IK_GGML names a libggml.so of ik_llama.cpp. Its wheel is not built for this CPU, so it is not used."""
    spec = importlib.util.find_spec("llama_cpp")
    peers = [Ggml("ggml", Path(spec.origin).parent / "lib/libggml-cpu.so")] if spec and spec.origin else []
    return peers + ([Ggml("ik", Path(os.environ["IK_GGML"]))] if "IK_GGML" in os.environ else [])


class Chains:
    """Chains of matrices, each a list of (inputs, outputs, bytes) that are applied in turn."""

    def __init__(self, ggml: Ggml, format_name: str, chains: list[list[tuple[int, int, Array]]]) -> None:
        self._ggml = ggml
        self._backend = ggml("ggml_backend_cpu_init")
        self._owned: list[tuple[str, int]] = [("ggml_backend_free", self._backend)]
        for buffer_type in ggml.weight_buffer_types():
            context = self._context()
            self._chains = [
                [ggml("ggml_new_tensor_2d", context, TYPES[format_name], k, n) for k, n, _ in c]
                for c in chains
            ]
            self._allocate(context, buffer_type)
            probe = ggml("ggml_new_tensor_2d", context, FLOAT32, chains[0][0][0], 4)
            if (
                ggml(
                    "ggml_backend_supports_op",
                    self._backend,
                    ggml("ggml_mul_mat", context, self._chains[0][0], probe),
                )
                & 1
            ):
                break
        for tensors, chain in zip(self._chains, chains, strict=True):
            for tensor, (_, _, data) in zip(tensors, chain, strict=True):
                ggml("ggml_backend_tensor_set", tensor, data.ctypes.data, 0, data.nbytes)
                ggml.repack(tensor)

    def _context(self) -> int:
        self._owned.append(("ggml_free", self._ggml.context()))
        return self._owned[-1][1]

    def _allocate(self, context: int, buffer_type: int) -> None:
        self._owned.append(
            (
                "ggml_backend_buffer_free",
                self._ggml("ggml_backend_alloc_ctx_tensors_from_buft", context, buffer_type),
            )
        )

    def close(self) -> None:
        for function, thing in reversed(self._owned):
            self._ggml(function, thing)

    def runner(self, x: Array, threads: int) -> Callable[[], Array]:
        """Gives every chain the rows of x, and returns the first chain's result, of the same shape."""
        ggml, context = self._ggml, self._context()
        graph = ggml("ggml_new_graph", context)
        starts = [ggml("ggml_new_tensor_2d", context, FLOAT32, x.shape[1], len(x)) for _ in self._chains]
        ends = []
        for tensor, chain in zip(starts, self._chains, strict=True):
            for weights in chain:
                tensor = ggml("ggml_mul_mat", context, weights, tensor)
            ggml("ggml_set_output", tensor)
            ggml("ggml_build_forward_expand", graph, tensor)
            ends.append(tensor)
        for start in starts:
            ggml("ggml_set_input", start)
            ggml("ggml_set_output", start)
        # The graph allocator reuses memory, as it does for a real model.
        allocator = ggml("ggml_gallocr_new", ggml("ggml_backend_cpu_buffer_type"))
        self._owned.append(("ggml_gallocr_free", allocator))
        ggml("ggml_gallocr_alloc_graph", allocator, graph)
        for start in starts:
            ggml("ggml_backend_tensor_set", start, x.ctypes.data, 0, x.nbytes)
        first = ctypes.cast(ggml("ggml_get_data", ends[0]), ctypes.POINTER(ctypes.c_float))
        result = np.ctypeslib.as_array(first, x.shape)
        ggml("ggml_backend_cpu_set_n_threads", self._backend, threads)

        def run() -> Array:
            ggml("ggml_backend_graph_compute", self._backend, graph)
            return result

        return run
