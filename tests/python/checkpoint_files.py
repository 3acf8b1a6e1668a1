"""Writes checkpoints with upstream's packages, and runs what ingot makes of them."""

import ctypes
import json
import os
import subprocess
from pathlib import Path

import gguf
import numpy as np
from safetensors.numpy import save_file

VECTORS = Path(__file__).parent.parent / "vectors" / "quantized"
ROLES = ("gate", "up", "down")
MLP = [f"model.layers.0.mlp.{role}_proj" for role in ROLES]
Type = gguf.GGMLQuantizationType


def ingot(*arguments, status=0):
    """Returns the standard output, or the message of an expected failure."""
    command = [os.environ["INGOT"], *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120)
    assert done.returncode == status, done.stderr
    assert status or not done.stderr
    return done.stderr if status else done.stdout


def imported(model, folder, *options):
    ingot("import", model, folder, "--prefix", "M", *options)
    return (folder / "M.graph").read_text(), (folder / "M.params").read_bytes()


def table(text):
    return {line.split()[0]: line.split()[1:] for line in text.splitlines()[1:]}


def relative_error(got, expected):
    return np.linalg.norm(got.astype(np.float64) - expected) / np.linalg.norm(expected.astype(np.float64))


def pointer(array):
    return ctypes.c_void_p(array.ctypes.data)


class Built:
    """A model that is compiled, built and loaded."""

    def __init__(self, model, folder, *options, platform="portable"):
        prefix = [] if model.suffix == ".graph" else ["--prefix", "M"]
        ingot("compile", model, folder, *prefix, "--platform", platform, *options)
        library = folder / "M.so"
        subprocess.run(
            ["cc", "-O0", "-shared", "-fPIC", folder / "M.c", "-o", library, "-pthread", "-lm"], check=True
        )
        self.library = ctypes.CDLL(str(library))
        self.library.MNetCreate.restype = ctypes.c_char_p
        self.net = ctypes.c_void_p()
        params = (folder / "M.params").read_bytes()
        assert self.library.MNetCreate(ctypes.byref(self.net), params, ctypes.c_ssize_t(1)) is None

    def weights(self, layer, shape):
        result = np.empty(shape, np.float32)
        self.library[f"MDecompress_{layer}"](self.net, pointer(result))
        return result

    def __call__(self, x, outputs):
        engine, y = ctypes.c_void_p(), np.empty(outputs, np.float32)
        self.library.MEngineCreate(ctypes.byref(engine), self.net, ctypes.c_ssize_t(1))
        self.library.MEngineInference(engine, pointer(x), pointer(y))
        self.library.MEngineDestroy(engine)
        return y


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def gated_mlp(gate, up, down, x):
    opened = gate @ x
    return down @ (opened / (1 + np.exp(-opened)) * (up @ x))


def gguf_blocks(name, outputs, inputs):
    """A tensor for write_gguf: blocks of random bytes, each of which decodes to finite weights."""
    size, block_bytes = gguf.GGML_QUANT_SIZES[Type[name]]
    count = outputs * inputs // size
    blocks = np.random.default_rng(1).integers(0, 256, (2 * count + 8, block_bytes), np.uint8)
    with np.errstate(all="ignore"):
        finite = np.isfinite(gguf.dequantize(blocks, Type[name])).all(axis=1)
    return blocks[finite][:count].reshape(outputs, -1), Type[name]


def quantized(weights, name):
    return gguf.quantize(weights, Type[name]), Type[name]


def write_gguf(path, tensors, architecture="llama", metadata=None, **options):
    writer = gguf.GGUFWriter(path, architecture, **options)
    writer.add_array("tokenizer.ggml.tokens", ["a", "bc"])
    if metadata:
        metadata(writer)
    for name, (data, kind) in tensors.items():
        writer.add_tensor(name, data, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def write_folder(folder, layers, settings, shards=1, **config):
    folder.mkdir(exist_ok=True)
    tensors = {f"{name}.{key}": value for name, layer in layers.items() for key, value in layer.items()}
    names = (
        ["model.safetensors"]
        if shards == 1
        else [f"m-{i + 1}-of-{shards}.safetensors" for i in range(shards)]
    )
    where = {key: names[i % shards] for i, key in enumerate(tensors)}
    for name in names:
        save_file({key: value for key, value in tensors.items() if where[key] == name}, folder / name)
    if shards > 1:
        (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": where}))
    (folder / "config.json").write_text(
        json.dumps({"hidden_act": "silu", "quantization_config": settings} | config)
    )
    return folder


def pack(items, bits):
    """Each row as one long number, in 32-bit words."""
    stream = (items[..., None] >> np.arange(bits) & 1).astype(np.uint8).reshape(len(items), -1)
    return np.ascontiguousarray(np.packbits(stream, axis=1, bitorder="little")).view(np.int32)


def gptq_layer(bits, inputs, outputs, group_size, writer="v1", seed=0):
    """The tensors of a layer with act-order and true zeros of 0, and its weights."""
    random = np.random.default_rng(seed)
    index = random.permutation(np.arange(inputs) // group_size).astype(np.int32)
    codes = random.integers(0, 2**bits, (outputs, inputs))
    zeros = random.integers(0, 2**bits, (index.max() + 1, outputs))
    zeros[0, 1] = 0
    scales = (random.uniform(0.1, 0.5, zeros.shape) / 2**bits).astype(np.float16)
    if writer == "gptqmodel":
        stored = pack(zeros, bits) - pack(np.ones_like(zeros), bits)
    else:
        stored = pack((zeros - (writer == "v1")) % 2**bits, bits)
    tensors = {"qweight": pack(codes, bits).T.copy(), "qzeros": stored, "scales": scales, "g_idx": index}
    return tensors, scales[index].T.astype(np.float32) * (codes - zeros[index].T).astype(np.float32)


def standard_codebook(vector):
    return (VECTORS / vector / "params.bin").read_bytes()[160 : 160 + 2048]


def quip_codes(codebook, inputs, outputs, random):
    if codebook == "D4":
        codes = random.integers(0, 256, (outputs, inputs // 4), np.uint8)
        return codes, np.frombuffer(standard_codebook("quip_d4"), np.float16).reshape(256, 4)[codes]
    if codebook == "HI":
        codes = random.integers(0, 2**32, (outputs, inputs // 8), np.uint32)
        return codes.view(np.int32), (codes[..., None] >> np.array([0, 16, 4, 20, 8, 24, 12, 28]) & 15) - 7.5
    codes = random.integers(0, 2**16, (outputs, inputs // 8, 1))
    parity = sum(codes >> bit & 1 for bit in range(8)) % 2
    order = np.array([0, 2, 1, 3, 4, 6, 5, 7])
    rows = np.frombuffer(standard_codebook("quip_e8p"), np.int8).reshape(256, 8)[codes >> 8, order]
    values = rows * (1 - 2 * ((codes ^ parity) >> (7 - order) & 1)) + 1 - 2 * parity
    return codes[..., 0].astype(np.int16), values / 4


def quip_layer(codebook, inputs, outputs, per_channel=False, use_rand=True, merge_suv=False):
    """The tensors of a layer, and the matrix of all that it does before its bias."""
    random = np.random.default_rng(2)
    tensors = {"weight": np.zeros((), np.float16)}

    def side(size, signs, factor):
        padded = size if use_rand else 1 << (size - 1).bit_length()
        matrix = np.ones((1, 1))
        if (odd := padded // (padded & -padded)) > 1:
            matrix = np.linalg.qr(random.standard_normal((odd, odd)))[0].astype(np.float16, order="C")
            tensors[factor] = matrix
        while len(matrix) < padded:
            matrix = np.kron(matrix, np.array([[1, 1], [1, -1]]) / np.sqrt(2))
        if merge_suv:
            return matrix[:size]
        tensors[signs] = random.standard_normal(size).astype(np.float16)
        return tensors[signs][:, None] * matrix[:size]

    left, right = side(inputs, "SU", "had_left"), side(outputs, "SV", "had_right")
    tensors["Qidxs"], weights = quip_codes(codebook, left.shape[1], right.shape[1], random)
    tensors["Wscale"] = np.array(random.uniform(0.1, 0.2, len(weights) if per_channel else ()), np.float32)
    return tensors, right @ (weights.reshape(len(weights), -1) * tensors["Wscale"].reshape(-1, 1)) @ left.T


def smollm2():
    """The folder of a real model, which is downloaded, and its first block in float32."""
    from huggingface_hub import hf_hub_download
    from safetensors import deserialize

    config, weights = (
        Path(hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", name))
        for name in ("config.json", "model.safetensors")
    )
    tensors = {
        name: gguf.dequantize(np.frombuffer(entry["data"], np.uint8), Type.BF16).reshape(entry["shape"])
        for name, entry in deserialize(weights.read_bytes())
        if name.startswith("model.layers.0.")
    }
    return config.parent, tensors
