import ctypes
from pathlib import Path

import checkpoint_files as files
import gguf
import numpy as np
import pytest
from checkpoint_files import Type, ingot, normal, pointer, relative_error

GGUF_FORMATS = ["Q4_0", "Q8_0", "Q4_K", "Q6_K"]
GPTQ_FORMATS = ["GPTQ2", "GPTQ3", "GPTQ4", "GPTQ8"]


def quantize(folder, weights, name, *options, status=0):
    outputs, inputs = weights.shape
    (folder / "a.graph").write_text(
        f"Config Prefix=M Input ToTensor=x Channels={inputs}\n"
        f"FullyConnected FromTensor=x ToTensor=y ToChannels={outputs} Output FromTensor=y"
    )
    (folder / "a.params").write_bytes(bytes(4 * outputs) + weights.astype(np.float32).tobytes())
    source = (folder / "a.graph", "--params", folder / "a.params")
    return ingot("quantize", *source, folder, "--format", name, *options, status=status)


def unpack(words, bits):
    stream = np.unpackbits(np.ascontiguousarray(words).view(np.uint8), axis=1, bitorder="little")
    return stream.reshape(len(words), -1, bits) @ (1 << np.arange(bits))


def decode(data, name, outputs, inputs):
    if name in GGUF_FORMATS:
        return gguf.dequantize(np.frombuffer(data, np.uint8).reshape(outputs, -1), Type[name])
    bits, words = int(name[-1]), np.frombuffer(data, np.int32)
    index, groups = words[:inputs], words[inputs - 1] + 1
    codes, zeros, scales = np.split(words[inputs:], np.cumsum([inputs, groups]) * outputs * bits // 32)
    codes, zeros = unpack(codes.reshape(-1, outputs).T, bits), unpack(zeros.reshape(groups, -1), bits)
    return scales.view(np.float16).reshape(groups, -1)[index].T * (codes - zeros[index].T)


def measured_error(folder, weights, name, *options):
    """Also checks the report against it."""
    row = files.table(quantize(folder, weights, name, *options))["y"]
    data = (folder / "M.params").read_bytes()[4 * len(weights) :]
    error = relative_error(decode(data, name, *weights.shape), weights)
    assert row[:4] == [str(number) for number in (*weights.shape[::-1], 4 * weights.size, len(data))]
    assert float(row[4].rstrip("%")) == pytest.approx(100 * error, abs=0.001)
    return error


def nearest_error(weights, name, group_size=128):
    """That of GPTQ's own quantizer, without its calibration."""
    most, decoded = 2 ** int(name[-1]) - 1, []
    for group in np.split(weights, range(group_size, weights.shape[1], group_size), axis=1):
        least, greatest = group.min(1, keepdims=True, initial=0), group.max(1, keepdims=True, initial=0)
        scale = (greatest - least) / most
        zero = np.round(-least / scale)
        decoded.append(scale.astype(np.float16) * (np.clip(np.round(group / scale) + zero, 0, most) - zero))
    return relative_error(np.hstack(decoded), weights)


def ggml_error(weights, name):
    import llama_cpp

    library = ctypes.CDLL(str(Path(llama_cpp.__file__).parent / "lib" / "libggml-base.so"))
    data = np.empty(gguf.quant_shape_to_byte_shape(weights.shape, Type[name]), np.uint8)
    sizes = map(ctypes.c_int64, (0, *weights.shape))
    library.ggml_quantize_chunk(int(Type[name]), pointer(weights), pointer(data), *sizes, None)
    return relative_error(gguf.dequantize(data, Type[name]), weights)


def samples():
    random, shape = np.random.default_rng(0), (64, 512)
    drawn = {
        "normal": random.normal(0, 0.02, shape),
        "heavy tails": random.standard_t(2, shape),
        "uniform": random.uniform(-1, 1, shape),
        "positive": random.uniform(1, 2, shape),
        "tiny": random.normal(0, 1e-4, shape),
        "sparse": random.normal(0, 1, shape) * (random.random(shape) < 0.2),
    }
    return {name: weights.astype(np.float32) for name, weights in drawn.items()}


@pytest.mark.parametrize("name", ["Q4_0", "Q8_0"])
def test_no_worse_than_the_gguf_package(tmp_path, name):
    for kind, weights in samples().items():
        upstream = relative_error(gguf.dequantize(*files.quantized(weights, name)), weights)
        assert measured_error(tmp_path, weights, name) <= upstream, kind


@pytest.mark.parametrize(("name", "ggml"), [("Q4_K", 0.071), ("Q6_K", 0.0177)])
def test_no_worse_than_ggml_is_on_normal_weights(tmp_path, name, ggml):
    assert measured_error(tmp_path, samples()["normal"], name) <= ggml


@pytest.mark.parametrize("name", GPTQ_FORMATS)
@pytest.mark.parametrize("group_size", [30, 128, 9999])
def test_no_worse_than_rounding_to_nearest(tmp_path, name, group_size):
    for kind in ("normal", "positive", "heavy tails"):
        weights = samples()[kind]
        error = measured_error(tmp_path, weights, name, "--group-size", group_size)
        assert error <= nearest_error(weights, name, group_size), kind


@pytest.mark.parametrize("name", GGUF_FORMATS + GPTQ_FORMATS)
def test_extreme_weights_stay_finite(tmp_path, name):
    weights = normal(32, 256) * np.resize([0, 1e-42, 1e-20, 1e-8, 1], 32)[:, None]
    weights[0], weights[1, :2] = 65504, (-65504, 65504)
    assert measured_error(tmp_path, weights.astype(np.float32), name) < 0.1


def test_the_rest_of_the_graph_is_kept(tmp_path):
    text = (
        "# FullyConnected ToChannels=1\nConfig Prefix=M\nInput ToTensor=x Channels=2 Height=4 Width=4\n"
        "FullyConnected ToChannels = 40 # first\n\tFromTensor=x ToTensor=a\n"
        "FullyConnected FromTensor=a ToTensor=y ToChannels=3\nOutput FromTensor=y\n"
    )
    (tmp_path / "a.graph").write_text(text)
    ingot("random-params", tmp_path / "a.graph", tmp_path / "a.params")
    report = ingot(
        "quantize", tmp_path / "a.graph", tmp_path, "--params", tmp_path / "a.params", "--format=q8_0"
    )
    assert report.endswith("kept float: Q8_0 needs a multiple of 32 inputs\n")
    changed = text.replace("FullyConnected ToChannels = 40", "QuantizedLinear ToChannels = 40 Format=Q8_0")
    assert (tmp_path / "M.graph").read_text() == changed
    before, after = ((tmp_path / name).read_bytes() for name in ("a.params", "M.params"))
    assert after[:160] == before[:160] and after[160 + 40 * 34 :] == before[160 + 40 * 128 :]


def test_a_16_bit_checkpoint_is_quantized_and_runs(tmp_path):
    weights, x = normal(32, 256), normal(256, seed=1)
    path = files.write_gguf(tmp_path / "m.gguf", {"a.weight": files.quantized(weights, "BF16")})
    ingot("quantize", path, tmp_path, "--layer=a", "--prefix=M", "--format=GPTQ8")
    built = files.Built(tmp_path / "M.graph", tmp_path / "c", "--params", tmp_path / "M.params")
    assert relative_error(built(x, 32), weights @ x) < 0.01


def test_a_layer_that_rounds_to_bfloat16_rounds_to_int8_afterwards(tmp_path):
    graph, params = tmp_path / "a.graph", tmp_path / "a.params"
    graph.write_text(
        "Config Prefix=M Input ToTensor=x Channels=32 Output FromTensor=y\n"
        "QuantizedLinear FromTensor=x ToTensor=y ToChannels=8 Format=BF16 Activations=BFloat16\n"
    )
    ingot("random-params", graph, params)
    ingot("quantize", graph, "--params", params, tmp_path, "--format=Q8_0")
    assert "Format=Q8_0 Activations=Int8" in (tmp_path / "M.graph").read_text()


def test_refusals(tmp_path):
    weights = normal(2, 32)
    assert "the choices are Q4_0" in quantize(tmp_path, weights, "Q2_K", status=1)
    assert "is for the GPTQ formats" in quantize(tmp_path, weights, "Q4_0", "--group-size=32", status=1)
    assert "must be from 1" in quantize(tmp_path, weights, "GPTQ4", "--group-size=0", status=1)
    assert "too large for 16-bit scales" in quantize(tmp_path, weights * 1e9, "Q4_0")
    weights[1, 2] = np.nan
    assert "its weight 34 is nan" in quantize(tmp_path, weights, "Q4_0", status=1)
    source = (tmp_path / "a.graph", "--params", tmp_path / "a.graph")
    assert "this graph have 264" in ingot("quantize", *source, tmp_path, "--format=Q4_0", status=1)


@pytest.mark.full
@pytest.mark.parametrize("name", GGUF_FORMATS + GPTQ_FORMATS)
def test_no_worse_than_upstream(tmp_path, name):
    real = files.smollm2()[1]["model.layers.0.mlp.down_proj.weight"]
    for kind, weights in (samples() | {"SmolLM2": real}).items():
        error = measured_error(tmp_path, weights, name)
        upstream = (ggml_error if name in GGUF_FORMATS else nearest_error)(weights, name)
        print(f"{name} on {kind}: {error:.3%}, upstream {upstream:.3%}")
        assert error <= upstream, kind
