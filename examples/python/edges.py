"""Calls graphs/Edges.graph from Python, with nothing but ctypes: edges.py LIBRARY"""

import ctypes
import sys
from array import array
from collections.abc import Sequence
from contextlib import closing

SIDE = 16
FILTERS = {
    "vertical": [-1, 0, 1, -2, 0, 2, -1, 0, 1],
    "horizontal": [-1, -2, -1, 0, 0, 0, 1, 2, 1],
    "rising": [-2, -1, 0, -1, 0, 1, 0, 1, 2],
    "falling": [0, 1, 2, -1, 0, 1, -2, -1, 0],
}


class Edges:
    """A Net and one Engine. ctypes releases the GIL while they compute."""

    def __init__(self, library: str, params: bytes, threads: int = 1) -> None:
        pointer, count = ctypes.c_void_p, ctypes.c_ssize_t
        self._library = ctypes.CDLL(library)
        # A message comes as a plain pointer, because c_char_p would lose the address to free.
        for name, result, arguments in [
            ("EdgesNetCreate", pointer, [pointer, pointer, count]),
            ("EdgesEngineCreate", pointer, [pointer, pointer, count]),
            ("EdgesEngineInference", None, [pointer, pointer, pointer]),
            ("EdgesEngineDestroy", None, [pointer]),
            ("EdgesNetDestroy", None, [pointer]),
            ("free", None, [pointer]),
        ]:
            function = getattr(self._library, name)
            function.restype, function.argtypes = result, arguments
        self._net, self._engine = pointer(), pointer()
        self._check(self._library.EdgesNetCreate(ctypes.byref(self._net), params, threads))
        self._check(self._library.EdgesEngineCreate(ctypes.byref(self._engine), self._net, threads))

    def _check(self, error: int | None) -> None:
        if error:
            message = ctypes.string_at(error).decode()
            self._library.free(error)
            self.close()
            raise RuntimeError(message)

    def __call__(self, pixels: Sequence[float]) -> list[float]:
        if len(pixels) != SIDE * SIDE:
            raise ValueError(f"an image has {SIDE * SIDE} pixels, not {len(pixels)}")
        # For a C-contiguous float32 NumPy array, pass its .ctypes.data instead.
        image = (ctypes.c_float * len(pixels))(*pixels)
        direction = (ctypes.c_float * len(FILTERS))()
        self._library.EdgesEngineInference(self._engine, direction, image)
        return list(direction)

    def close(self) -> None:
        self._library.EdgesEngineDestroy(self._engine)
        self._library.EdgesNetDestroy(self._net)
        self._net.value = self._engine.value = None


def main(library: str) -> None:
    # The fields of EdgesParams, in order. With a parameter file, call EdgesNetLoad.
    biases = [0] * len(FILTERS)
    weights = [weight for taps in FILTERS.values() for weight in taps]
    with closing(Edges(library, array("f", biases + weights).tobytes())) as edges:
        for name, step in [("columns", 1), ("rows", SIDE)]:
            scores = edges([4.0 * (i // step % 4 < 2) for i in range(SIDE * SIDE)])
            print(f"striped {name}: {max(zip(scores, FILTERS, strict=True))[1]}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
