import json
import os
import struct

import checkpoint_files as files
import numpy as np
import pytest
from checkpoint_files import MLP, Built, gptq_layer, imported, ingot, normal, quip_layer, write_folder

GPTQ = {"quant_method": "gptq", "bits": 4, "group_size": 32, "desc_act": True, "sym": False}
QUIP = {"quant_method": "QUiP", "codebook": "E8P12"}


@pytest.mark.parametrize(
    ("writer", "settings"),
    [
        ("v1", {}),
        ("v2", {"checkpoint_format": "gptq_v2"}),
        ("gptqmodel", {"meta": {"quantizer": ["gptqmodel:7.3.4"]}}),
    ],
)
def test_gptq_weights_are_exact(tmp_path, writer, settings):
    layers = {
        f"b{bits}": gptq_layer(bits, 96, 32, size, "v1" if (writer, bits) == ("gptqmodel", 3) else writer)
        for bits, size in ((2, 32), (3, 96), (4, 32), (8, 64))
    }
    dynamic = {"b2": {"bits": 2}, "b3": {"bits": 3, "group_size": -1}, "b8": {"bits": 8, "group_size": 64}}
    tensors = {name: layer[0] for name, layer in layers.items()}
    folder = write_folder(tmp_path / "m", tensors, GPTQ | settings | {"dynamic": dynamic}, shards=3)
    assert files.table(ingot("list", folder))["b3"] == ["GPTQ3", "96", "32", "1152"]
    built = Built(folder, tmp_path, *(f"--layer={name}" for name in layers))
    for name, (_, weights) in layers.items():
        np.testing.assert_array_equal(built.weights(name, weights.shape), weights)


def test_gptq_mlp_with_an_untidy_configuration(tmp_path):
    layers = [gptq_layer(4, 64, 64, 32, seed=seed) for seed in range(3)]
    bias, x = normal(64, seed=5).astype(np.float16), normal(64)
    layers[2][0]["bias"] = bias
    folder = write_folder(tmp_path / "é m", {name: t for name, (t, _) in zip(MLP, layers, strict=True)}, None)
    text = "\ufeff// saved by an editor\n" + json.dumps(GPTQ, indent="\t")
    (folder / "quantize_config.json").write_text(text, encoding="utf-8", newline="\r\n")
    expected = files.gated_mlp(*(weights for _, weights in layers), x) + bias
    assert files.relative_error(Built(folder, tmp_path, "--mlp", 0)(x, 64), expected) < 1e-5


def test_gptq_without_a_group_index(tmp_path):
    tensors, _ = gptq_layer(4, 64, 32, 32)
    del tensors["g_idx"]
    folder = write_folder(tmp_path, {"a": tensors}, GPTQ | {"desc_act": False})
    fields = [np.zeros(32, "f"), np.arange(64, dtype=np.int32) // 32, *tensors.values()]
    assert imported(folder, tmp_path, "--layer=a")[1] == b"".join(field.tobytes() for field in fields)


@pytest.mark.parametrize(
    ("codebook", "inputs", "outputs", "settings"),
    [
        ("E8P12", 96, 40, {}),
        ("D4", 64, 24, {"per_channel": True, "merge_suv": True}),
        ("HI", 50, 21, {"use_rand": False}),
    ],
)
def test_a_complete_quip_layer(tmp_path, codebook, inputs, outputs, settings):
    tensors, matrix = quip_layer(codebook, inputs, outputs, **settings)
    tensors["bias"], x = normal(outputs, seed=3).astype(np.float16), normal(inputs)
    folder = write_folder(tmp_path / "m", {"a": tensors}, QUIP | settings | {"codebook": codebook})
    assert list(files.table(ingot("list", folder))) == ["a"]
    got = Built(folder, tmp_path, "--layer=a")(x, outputs)
    assert files.relative_error(got, matrix @ x + tensors["bias"]) < 1e-5
    if vector := {"D4": "quip_d4", "E8P12": "quip_e8p"}.get(codebook):
        assert files.standard_codebook(vector) in (tmp_path / "M.params").read_bytes()


@pytest.mark.parametrize(
    ("settings", "changes", "config", "message"),
    [
        (GPTQ | {"quant_method": "awq"}, {}, {}, "quant_method is 'awq'"),
        (GPTQ | {"format": "marlin"}, {}, {}, "format is 'marlin'"),
        (GPTQ | {"pack_dtype": "int16"}, {}, {}, "pack_dtype is 'int16'"),
        (GPTQ | {"rotation": "hadamard"}, {}, {}, "does not know the setting 'rotation'"),
        (GPTQ | {"dynamic": {".*": {"adapter": 1}}}, {}, {}, "does not know the setting 'adapter'"),
        (GPTQ | {"bits": 8}, {}, {}, "does not fit 64 outputs of 8 bits"),
        (GPTQ | {"bits": "4"}, {}, {}, "'bits' should be a whole number"),
        (GPTQ | {"group_size": 16}, {}, {}, "fit no group_size"),
        (GPTQ, {"g_idx": np.full(64, 2, np.int32)}, {}, "does not make 2 groups"),
        (GPTQ, {"lora_A": normal(2)}, {}, "lora_A does"),
        (GPTQ, {}, {"hidden_act": None}, "no config.json with hidden_act"),
        (GPTQ, {}, {"hidden_act": "relu2"}, "activation is 'relu2'"),
        (GPTQ, {}, {"swiglu_limit": 7}, "swiglu_limit"),
        (None, {}, {}, "no quantize_config.json"),
        (None, {}, {"quip_params": {}}, "original quip-sharp"),
        (QUIP | {"codebook": "E8P12RVQ4B"}, {}, {}, "no kernel for the codebook"),
        (QUIP | {"use_rand": False}, {}, {}, "Hadamard matrix of order 12"),
        (QUIP, {"SU": normal(5)}, {}, "SU is F32 [5]"),
    ],
)
def test_refusals(tmp_path, settings, changes, config, message):
    tensors, _ = quip_layer("E8P12", 24, 24) if "codebook" in (settings or {}) else gptq_layer(4, 64, 64, 32)
    write_folder(tmp_path, dict.fromkeys(MLP, tensors | changes), settings, **config)
    error = ingot("import", tmp_path, tmp_path / "out", "--mlp=0", status=1)
    assert str(tmp_path) in error and message in error


def safetensors(header):
    text = header if isinstance(header, str) else json.dumps({"a": {"dtype": "F32"} | header})
    return struct.pack("<Q", len(text)) + text.encode() + bytes(16)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (struct.pack("<Q", 2**63) + b"{}", "past the limit"),
        (struct.pack("<Q", 99) + b"{}", "truncated"),
        (safetensors('{"a":'), "JSON is damaged"),
        (safetensors('{"a":' + "[" * 100_000), "nested deeper"),
        (safetensors({"shape": [8], "data_offsets": [0, 32]}), "truncated"),
        (safetensors({"shape": [2**62, 4], "data_offsets": [0, 0]}), "does not fit its type and shape"),
        (safetensors({"shape": [-1], "data_offsets": [0, 4]}), "negative size"),
        (safetensors({"shape": [1], "data_offsets": [8, 4]}), "not a beginning and an end"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files(tmp_path, contents, message):
    (tmp_path / "model.safetensors").write_bytes(contents)
    error = ingot("list", tmp_path, status=1)
    assert "model.safetensors: " in error and message in error


def test_bad_shards(tmp_path):
    assert "no .safetensors file" in ingot("list", tmp_path, status=1)
    write_folder(tmp_path, {"a": gptq_layer(4, 64, 64, 32)[0]}, GPTQ, shards=2)
    os.remove(tmp_path / "m-1-of-2.safetensors")
    assert "m-1-of-2.safetensors: No such file" in ingot("list", tmp_path, status=1)
    (tmp_path / "model.safetensors.index.json").write_text('{"weight_map": {"a": "../m.safetensors"}}')
    assert "not the name of a file in this folder" in ingot("list", tmp_path, status=1)


def test_a_shard_is_never_read_alone(tmp_path):
    write_folder(tmp_path, {"a": gptq_layer(4, 64, 64, 32)[0]}, GPTQ, shards=2)
    first, second = sorted(tmp_path.glob("*.safetensors"))
    assert ingot("list", first) == ingot("list", tmp_path)
    (tmp_path / "model.safetensors.index.json").unlink()
    second.unlink()
    assert "only 1 of 2 shards" in ingot("list", first, status=1)


def test_a_name_that_only_resembles_a_shard(tmp_path):
    write_folder(tmp_path, {"a": gptq_layer(4, 64, 64, 32)[0]}, GPTQ)
    listed = ingot("list", tmp_path)
    assert (
        ingot("list", (tmp_path / "model.safetensors").rename(tmp_path / "best-of-3.safetensors")) == listed
    )


def test_configuration_files_must_agree(tmp_path):
    write_folder(tmp_path, {"a": gptq_layer(4, 64, 64, 32)[0]}, GPTQ | {"checkpoint_format": "gptq_v2"})
    (tmp_path / "quantize_config.json").write_text(json.dumps(GPTQ))
    assert "Zeros=V2" in imported(tmp_path, tmp_path, "--layer=a")[0]
    (tmp_path / "quantize_config.json").write_text(json.dumps(GPTQ | {"checkpoint_format": "gptq"}))
    assert "but 'gptq_v2' in another configuration file" in ingot("list", tmp_path, status=1)
    write_folder(tmp_path, {"a": gptq_layer(4, 64, 64, 32)[0]}, GPTQ | {"desc_act": True})
    (tmp_path / "quantize_config.json").write_text(json.dumps(GPTQ | {"desc_act": False}))
    assert "desc_act is" in ingot("list", tmp_path, status=1)


@pytest.mark.full
def test_a_real_float_folder(tmp_path):
    folder, tensors = files.smollm2()
    x = normal(576) / 10
    expected = files.gated_mlp(*(tensors[f"{name}.weight"] for name in MLP), x)
    assert files.relative_error(Built(folder, tmp_path, "--mlp", 0)(x, 576), expected) < 1e-5
