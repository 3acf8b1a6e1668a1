import ctypes
import os
import struct

import checkpoint_files as files
import gguf
import numpy as np
import pytest
from checkpoint_files import ROLES, Built, Type, imported, ingot, normal, quantized, write_gguf

FORMATS = ["Q4_0", "Q5_0", "Q8_0", "Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K", "IQ4_NL", "IQ4_XS", "F16", "BF16"]


def mlp_tensors(names=("Q8_0", "F16", "F32")):
    shapes = ((96, 64), (96, 64), (64, 96))
    return {
        f"blk.0.ffn_{role}.weight": quantized(normal(*shape, seed=len(role)) / 8, name)
        for role, shape, name in zip(ROLES, shapes, names, strict=True)
    }


def test_each_format_decodes_as_the_gguf_package_does(tmp_path):
    tensors = {f"{name}.weight": files.gguf_blocks(name, 5, 512) for name in FORMATS}
    path = write_gguf(tmp_path / "m.gguf", tensors)
    built = Built(path, tmp_path, *(f"--layer={name}" for name in FORMATS))
    params = (tmp_path / "M.params").read_bytes()
    for name, (data, kind) in zip(FORMATS, tensors.values(), strict=True):
        assert data.tobytes() in params
        np.testing.assert_array_equal(built.weights(name, (5, 512)), gguf.dequantize(data, kind), name)


def test_list_is_in_block_order_and_gives_reasons(tmp_path):
    tensors = {
        "blk.10.q.weight": quantized(normal(4, 64), "Q4_0"),
        "blk.2.q.weight": quantized(normal(4, 32), "Q4_1"),
        "blk.2.norm.weight": quantized(normal(32), "F32"),
    }
    assert ingot("list", write_gguf(tmp_path / "m.gguf", tensors)).splitlines() == [
        "layer     format  inputs  outputs  bytes",
        "blk.2.q   Q4_1                            cannot be imported: ingot has no kernel for Q4_1",
        "blk.10.q  Q4_0        64        4    144",
    ]


def test_mlp_with_a_bias(tmp_path):
    tensors, bias, x = mlp_tensors(), normal(64, seed=7), normal(64)
    path = write_gguf(tmp_path / "m.gguf", tensors | {"blk.0.ffn_down.bias": quantized(bias, "F32")})
    expected = files.gated_mlp(*(gguf.dequantize(*tensor) for tensor in tensors.values()), x) + bias
    assert files.relative_error(Built(path, tmp_path, "--mlp", 0)(x, 64), expected) < 0.01
    assert "FullyConnected FromTensor=hidden" in imported(path, tmp_path, "--mlp", 0)[0]


def test_split_files_and_alignment(tmp_path):
    whole = write_gguf(tmp_path / "whole", mlp_tensors(), metadata=lambda w: w.add_custom_alignment(4096))
    write_gguf(tmp_path / "m.gguf", mlp_tensors(), split_max_tensors=1)
    parts = sorted(tmp_path.glob("m-*.gguf"))
    assert len(parts) == 3
    for part in parts:
        assert imported(part, tmp_path, "--mlp", 0)[1] == imported(whole, tmp_path, "--mlp", 0)[1]
    renamed = parts[1].rename(tmp_path / "other.gguf")
    assert f"cannot read {parts[1]}" in ingot("list", parts[0], status=1)
    assert "must end in -00002-of-00003.gguf" in ingot("list", renamed, status=1)


@pytest.mark.parametrize(
    ("architecture", "extra", "options", "message"),
    [
        ("novel", "other", "--mlp=0", "activation of the architecture 'novel'"),
        ("llama", "blk.0.ffn_sub_norm.weight", "--mlp=0", "what the tensor blk.0.ffn_sub_norm.weight does"),
        ("llama", "blk.0.ffn_up.scale", "--layer=blk.0.ffn_up", "what the tensor blk.0.ffn_up.scale does"),
        ("llama", "blk.0.ffn_up.bias", "--layer=blk.0.ffn_up", "is F32 [3], but should be F32 [96]"),
        ("llama", "other", "--mlp=1", "block 1 has no gated MLP"),
        ("llama", "other", "--layer=blk.0.ffn_gat", "did you mean blk.0.ffn_gate?"),
        ("llama", "other", "--max-batch=2", "choose either layers"),
    ],
)
def test_refusals(tmp_path, architecture, extra, options, message):
    path = write_gguf(tmp_path / "m.gguf", mlp_tensors() | {extra: quantized(normal(3), "F32")}, architecture)
    assert message in ingot("import", path, tmp_path / "out", options, status=1)
    assert not (tmp_path / "out").exists()


def test_names_reach_c_only_as_identifiers(tmp_path):
    names = ["1*/ #é\\", "1/* ??/"]
    path = write_gguf(tmp_path / "m.gguf", {name: quantized(np.ones((1, 2), "f"), "F16") for name in names})
    built = Built(path, tmp_path, *(f"--layer={name}" for name in names))
    assert built.weights("t1_2", 2).tolist() == [1, 1]


def header(tensors, entries):
    return b"GGUF" + struct.pack("<IQQ", 3, tensors, entries)


KEY = struct.pack("<Q", 1) + b"k"


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"PK\3\4" + bytes(40), "PyTorch .pt"),
        (b"\x80\2\x8a\n", "pickle"),
        (b"\x89HDF\r\n", "HDF5"),
        (b"\n<!DOCTYPE html>", "web page"),
        (b"something else", "not GGUF"),
        (b"GGUF\0\0\0\3", "big-endian"),
        (b"GGUF\1\0\0\0", "version 1"),
        (header(2**63, 0), "the limit is 1000000"),
        (header(0, 1) + KEY + struct.pack("<IIQ", 9, 10, 2**61), "truncated or damaged"),
        (header(0, 1) + KEY + struct.pack("<I", 9) + struct.pack("<IQ", 9, 1) * 99, "nested deeper"),
        (header(1, 0) + KEY + struct.pack("<IQQIQ", 2, 2**32, 2**32, 0, 0), "truncated"),
        (header(1, 0) + KEY + struct.pack("<IQQIQ", 2, 33, 1, 2, 0), "rows of 33"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files(tmp_path, contents, message):
    path = tmp_path / "m.gguf"
    path.write_bytes(contents)
    error = ingot("list", path, status=1)
    assert f"{path}: " in error and message in error


def test_truncation_anywhere(tmp_path):
    path = write_gguf(tmp_path / "m.gguf", mlp_tensors())
    for size in [path.stat().st_size - 1, *range(400, 4, -23)]:
        os.truncate(path, size)
        assert "truncated" in ingot("list", path, status=1)


def test_one_layer_of_a_huge_file_is_all_that_is_read(tmp_path):
    def described(name, inputs, outputs, offset):
        return struct.pack("<Q", 1) + name + struct.pack("<IQQIQ", 2, inputs, outputs, 0, offset)

    path = tmp_path / "m.gguf"
    path.write_bytes(header(2, 0) + described(b"a", 2**17, 80_000, 0) + described(b"b", 8, 8, 2**19 * 80_000))
    os.truncate(path, 2**19 * 80_000 + 4096)
    assert imported(path, tmp_path, "--layer=b")[1] == bytes(4 * (8 + 64))
    path.unlink()


@pytest.mark.full
@pytest.mark.parametrize(
    "mix", ["Q4_0", "Q5_0", "Q8_0", "Q2_K", "Q3_K_S", "Q4_K_M", "Q5_K_S", "IQ4_NL", "IQ4_XS"]
)
def test_a_real_block_from_llama_cpp(tmp_path, mix):
    import llama_cpp

    def metadata(writer):
        writer.add_block_count(1)
        writer.add_context_length(8192)
        writer.add_embedding_length(576)
        writer.add_feed_forward_length(1536)
        writer.add_head_count(9)
        writer.add_head_count_kv(3)
        writer.add_layer_norm_rms_eps(1e-5)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, 1)
    tensors = {
        names.get_name(name, [".weight"]): quantized(weights, "F16" if weights.ndim == 2 else "F32")
        for name, weights in files.smollm2()[1].items()
    }
    source, path = write_gguf(tmp_path / "f16.gguf", tensors, metadata=metadata), tmp_path / "m.gguf"
    settings = llama_cpp.llama_model_quantize_default_params()
    settings.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{mix}")
    settings.pure = mix != "Q4_K_M"
    assert llama_cpp.llama_model_quantize(bytes(source), bytes(path), ctypes.byref(settings)) == 0

    stored = {tensor.name: tensor for tensor in gguf.GGUFReader(path).tensors}
    layers = [stored[f"blk.0.ffn_{role}.weight"] for role in ROLES]
    assert (
        files.table(ingot("list", path))["blk.0.ffn_down"][0] == layers[2].tensor_type.name != Type.F16.name
    )
    weights = [gguf.dequantize(layer.data, layer.tensor_type) for layer in layers]
    if layers[0].tensor_type == Type.Q5_1:  # what llama.cpp falls back on, as 576 is no multiple of 256
        assert "no kernel for Q5_1" in ingot("import", path, tmp_path, "--mlp=0", status=1)
        down = Built(path, tmp_path, "--layer=blk.0.ffn_down")
        np.testing.assert_array_equal(down.weights("y", weights[2].shape), weights[2])
        return
    built, x = Built(path, tmp_path, "--mlp", 0, platform="native"), normal(576) / 10
    for name, expected in zip(("gate", "up", "y"), weights, strict=True):
        np.testing.assert_array_equal(built.weights(name, expected.shape), expected)
    assert files.relative_error(built(x, 576), files.gated_mlp(*weights, x)) < 0.05


def test_gemma_has_the_tanh_form_of_gelu(tmp_path):
    ingot("import", write_gguf(tmp_path / "m.gguf", mlp_tensors(), "gemma2"), tmp_path, "--mlp=0")
    assert "Kind=GELUTanh" in (tmp_path / "m.graph").read_text()
