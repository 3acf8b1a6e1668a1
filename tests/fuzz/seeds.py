"""Writes valid inputs for the fuzzers to start from: seeds.py FOLDER."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent / "python"))

import checkpoint_files as files  # noqa: E402
from test_onnx_random import draw_model  # noqa: E402


def seeds(scratch):
    for graph in Path(__file__).parent.parent.glob("vectors/**/*.graph"):
        yield "graph", graph.read_bytes()
    for seed in range(60):
        x, *_ = draw_model(seed, scratch / "m.onnx").save(scratch / "m.onnx").values()
        if (scratch / "m.onnx").stat().st_size < 6000:
            yield "onnx", (scratch / "m.onnx").read_bytes()
            subprocess.run([os.environ["INGOT"], "import", scratch / "m.onnx", scratch], check=True)
            yield "graph", (scratch / "m.graph").read_bytes()
        np.save(scratch / "x.npy", np.asfortranarray(x[..., :2, :2].astype(["f2", ">f4", "i8"][seed % 3])))
        yield "npy", (scratch / "x.npy").read_bytes()
    for name in ("F32", "Q4_0", "BF16"):
        tensors = {f"blk.0.ffn_{role}.weight": files.gguf_blocks(name, 32, 32) for role in files.ROLES}
        yield "gguf", files.write_gguf(scratch / "m.gguf", tensors).read_bytes()
    for settings, layer in (
        ({"bits": 4, "group_size": 8, "dynamic": {"x": {"bits": 8}}}, files.gptq_layer(4, 16, 16, 8)[0]),
        ({"quant_method": "QUiP", "codebook": "D4"}, files.quip_layer("D4", 24, 24)[0]),
    ):
        files.write_folder(scratch, dict.fromkeys(files.MLP, layer), settings)
        parts = [(scratch / name).read_bytes() for name in ("config.json", "model.safetensors")]
        yield "safetensors", b"\0".join(parts)


with tempfile.TemporaryDirectory() as temporary:
    for number, (target, data) in enumerate(seeds(Path(temporary))):
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"seed{number}").write_bytes(data)
