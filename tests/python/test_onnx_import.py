"""What importing and running promise, beyond the operators' results."""

import json
import math
import os
import re
import stat
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from onnx.helper import make_node
from onnx_tools import assert_close, assert_like_onnx_runtime, floats, ingot, run_ingot, save_model


def relu(path, shape=(1, 2, 3)):
    return save_model(path, [make_node("Relu", ["x"], ["y"])], {"x": shape})


def conv(path, shape=(1, 3, 8, 8), weights=None):
    weights = floats(4, 3, 3, 3) if weights is None else weights
    nodes = [
        make_node("Cast", ["w"], ["v"], to=1),
        make_node("Conv", ["x", "v"], ["y"], auto_pad="SAME_UPPER", strides=[2, 2]),
    ]
    return save_model(path, nodes, {"x": shape}, constants={"w": weights})


def refusal(*arguments):
    done = ingot(*arguments)
    assert done.returncode == 1, done.stderr
    return done.stderr


@pytest.mark.optimized
def test_import_and_compile_write_their_files(tmp_path):
    model = conv(tmp_path / "my model.onnx")
    assert ingot("import", model, tmp_path / "a").returncode == 0
    assert ingot("compile", model, tmp_path / "b", "--prefix", "P").returncode == 0
    assert sorted(os.listdir(tmp_path / "a")) == ["my_model.graph", "my_model.params"]
    assert sorted(os.listdir(tmp_path / "b")) == ["P.c", "P.h", "P.params"]

    x = floats(3, 3, 8, 8)
    whole = run_ingot(tmp_path / "a/my_model.graph", {"x": x}, ["y"], "--params", tmp_path / "b/P.params")
    assert_close([whole[0][2:]], run_ingot(model, {"x": x[2:]}, ["y"]))


def test_one_message_lists_every_problem(tmp_path):
    nodes = [
        make_node("LRN", ["x"], ["a"], name="first", size=3),
        make_node("Relu", ["a"], ["b"], name="second", slope=2),
        make_node("Pad", ["b"], ["c"], name="third", mode="odd"),
        make_node("Fused", ["c"], ["y"], name="fourth", domain="com.example"),
    ]
    message = refusal("import", save_model(tmp_path / "m.onnx", nodes, {"x": [1, 2, 3, 3]}), tmp_path / "out")
    assert message.splitlines()[1:] == [
        "  LRN: the operator is not supported (node 'first')",
        "  Pad: mode='odd' is not supported (node 'third')",
        "  Relu: the attribute 'slope' is not supported (node 'second')",
        "  com.example.Fused: the operator is not supported (node 'fourth')",
    ]
    assert not (tmp_path / "out").exists()


def test_symbolic_sizes(tmp_path):
    model = conv(tmp_path / "m.onnx", ["n", 3, "height", "width"])
    assert "sizes open: height, width" in refusal("import", model, tmp_path)
    assert "did you mean height?" in refusal("import", model, tmp_path, "--shape", "heigth=4")
    for options in (["--shape", "height=5", "--shape", "width=6"], ["--shape", "x=1x3x5x6"]):
        assert ingot("import", model, tmp_path, *options).returncode == 0
        assert "Shape=3x5x6" in (tmp_path / "m.graph").read_text()
    assert_like_onnx_runtime(model, {"x": floats(3, 3, 7, 9)})
    assert "both 5 and 8" in refusal("import", model, tmp_path, "--shape", "x=1x3x5x6", "--shape", "height=8")


def test_a_model_that_mixes_its_images_is_not_run_apart(tmp_path):
    model = save_model(tmp_path / "m.onnx", [make_node("Softmax", ["x"], ["y"], axis=0)], {"x": ["n", 5]})
    assert "across the batch axis" in refusal("import", model, tmp_path, "--max-batch", 4)
    assert_like_onnx_runtime(model, {"x": floats(3, 5)})


def with_sizes(path, *nodes):
    """`count` is the number of images, and `width` that of each one's elements."""
    sizes = [make_node("Shape", ["x"], ["s"]), make_node("Split", ["s"], ["count", "width"], num_outputs=2)]
    constants = {"one": [1], "rest": [-1], "row": floats(1, 4)}
    return save_model(path, [*sizes, *nodes], {"x": ["n", 4]}, constants=constants)


def divided_by(size):
    return [make_node("Cast", [size], ["f"], to=1), make_node("Div", ["x", "f"], ["y"])]


def softmax_of_rows(count):
    shape = make_node("Concat", [count, "rest"], ["t"], axis=0)
    return [shape, make_node("Reshape", ["x", "t"], ["r"]), make_node("Softmax", ["r"], ["y"])]


@pytest.mark.parametrize("nodes", [divided_by("count"), softmax_of_rows("one")])
def test_the_number_of_images_is_not_taken_for_one(nodes, tmp_path):
    model = with_sizes(tmp_path / "m.onnx", *nodes)
    assert "cannot run apart" in refusal("import", model, tmp_path, "--max-batch", 4)
    assert_like_onnx_runtime(model, {"x": floats(3, 4)})


@pytest.mark.parametrize(
    "nodes",
    [
        divided_by("width"),
        softmax_of_rows("count"),
        [make_node("Expand", ["row", "s"], ["e"]), make_node("Add", ["x", "e"], ["y"])],
    ],
)
def test_sizes_that_follow_the_batch_let_images_run_apart(nodes, tmp_path):
    model = with_sizes(tmp_path / "m.onnx", *nodes)
    assert_like_onnx_runtime(model, {"x": floats(3, 4)}, "--max-batch", 4)


def test_expect_finds_every_tensor_by_its_own_name(tmp_path):
    nodes = [
        make_node("Split", ["x"], ["a.b", "a_b"], axis=1, num_outputs=2),
        make_node("Flatten", ["a_b"], ["flat"]),
        make_node("Sub", ["a.b", "a_b"], ["y"]),
        make_node("Relu", ["flat"], ["z"]),
    ]
    model, x = save_model(tmp_path / "m.onnx", nodes, {"x": [1, 4, 3]}, ["y", "z"]), floats(1, 4, 3)
    np.save(tmp_path / "x.npy", x)
    for name, array in (("a.b", x[:, :2]), ("a_b", x[:, 2:]), ("flat", x[:, 2:])):
        np.save(tmp_path / "e.npy", array)
        done = ingot(
            "check", model, "--input", tmp_path / "x.npy", "--expect", f"{name}={tmp_path / 'e.npy'}"
        )
        assert done.returncode == 0, done.stdout + done.stderr


def spelled(tmp_path, lines):
    numbers = {"one": 1, "half": 0.5, "root2": 2**0.5, "bend": 0.044715, "slope": (2 / np.pi) ** 0.5}
    nodes = [make_node(op, names[:-1], names[-1:]) for op, *names in map(str.split, lines)]
    constants = {name: np.float32(value) for name, value in numbers.items()}
    return save_model(tmp_path / "m.onnx", nodes, {"x": (1, 5, 9)}, constants=constants)


ERF = ["Div x root2 a", "Erf a f", "Add f one g"]
CUBIC = ["Mul x x s", "Mul s x c", "Mul c bend d", "Add x d e", "Mul e slope a", "Tanh a f", "Add one f g"]


@pytest.mark.parametrize(
    ("lines", "kinds"),
    [
        ([*ERF, "Mul x g p", "Mul p half y"], ["GELU"]),
        ([*ERF, "Mul half x p", "Mul g p y"], ["GELU"]),
        ([*ERF, "Mul g half p", "Mul x p y"], ["GELU"]),
        ([*ERF, "Mul x g y"], ["GELU", "Linear"]),
        ([*CUBIC, "Mul x g p", "Mul half p y"], ["GELUTanh"]),
        (["Sigmoid x g", "Mul g x y"], ["SiLU"]),
        ([*ERF, "Add x half p", "Mul p g y"], ["Linear", "Erf", "Linear", "Linear"]),
        (["Mul x slope a", *ERF[1:], "Mul x g y"], ["Linear", "Erf", "Linear"]),
        ([*ERF[:2], "Add f half g", "Mul x g y"], ["Linear", "Erf", "Linear"]),
        (["Mul x half p", "Div p half y"], []),
    ],
)
def test_activations_that_are_spelled_out(lines, kinds, tmp_path):
    model = spelled(tmp_path, lines)
    assert_like_onnx_runtime(model, {"x": 2 * floats(1, 5, 9)}, tolerance=1e-6)
    assert ingot("import", model, tmp_path, "--prefix", "M").returncode == 0
    assert re.findall(r"Kind=(\w+)", (tmp_path / "M.graph").read_text()) == kinds


def test_a_spelled_activation_has_the_name_of_its_value(tmp_path):
    model = spelled(tmp_path, [*ERF, "Mul x g twice", "Mul twice half gelu", "Exp gelu y"])
    assert ingot("import", model, tmp_path, "--prefix", "M").returncode == 0
    assert "ToTensor=gelu Kind=GELU" in (tmp_path / "M.graph").read_text()


@pytest.mark.optimized
@pytest.mark.parametrize("platform", ["native", "portable"])
@pytest.mark.parametrize(("op", "function"), [("Tanh", math.tanh), ("Erf", math.erf)])
def test_odd_functions_keep_their_digits(op, function, platform, tmp_path):
    sizes = np.concatenate([np.geomspace(1e-30, 1e38, 5000), np.linspace(0, 12, 50000), [np.inf, np.nan]])
    x = np.stack([sizes, -sizes]).astype(np.float32)[None]
    model = save_model(tmp_path / "m.onnx", [make_node(op, ["x"], ["y"])], {"x": x.shape})
    (y,) = run_ingot(model, {"x": x}, ["y"], "--platform", platform)
    np.testing.assert_allclose(y, np.vectorize(function)(x.astype(float)), rtol=5e-7)
    assert np.nanmax(np.abs(y)) == 1
    assert (np.abs(y[np.abs(x) > 11]) == 1).all()


def test_upsample_with_scales_as_an_attribute(tmp_path):
    node = make_node("Upsample", ["x"], ["y"], scales=[1.0, 1.0, 2.0, 3.0])
    model = save_model(tmp_path / "m.onnx", [node], {"x": [1, 2, 3, 4]}, opset=7)
    assert_like_onnx_runtime(model, {"x": floats(1, 2, 3, 4)})


@pytest.mark.parametrize("to", [onnx.TensorProto.UINT8, onnx.TensorProto.INT8, onnx.TensorProto.INT16])
@pytest.mark.parametrize("like", [False, True])
def test_a_cast_of_constants_wraps(to, like, tmp_path):
    nodes = [
        make_node("Constant", [], ["k"], value=onnx.helper.make_tensor("k", to, [], [0])),
        make_node("CastLike", ["c", "k"], ["narrow"])
        if like
        else make_node("Cast", ["c"], ["narrow"], to=to),
        make_node("Cast", ["narrow"], ["f"], to=1),
        make_node("Add", ["x", "f"], ["y"]),
    ]
    model = save_model(tmp_path / "m.onnx", nodes, {"x": [1, 4]}, constants={"c": [-1, 128, 300, 40000]})
    assert_like_onnx_runtime(model, {"x": floats(1, 4)})


def test_a_computed_constant_keeps_its_type(tmp_path):
    nodes = [
        make_node("Constant", [], ["k"], value=onnx.helper.make_tensor("k", onnx.TensorProto.INT8, [], [1])),
        make_node("Add", ["k", "k"], ["sum"]),
        make_node("CastLike", ["c", "sum"], ["narrow"]),
        make_node("Cast", ["narrow"], ["f"], to=1),
        make_node("Add", ["x", "f"], ["y"]),
    ]
    model = save_model(tmp_path / "m.onnx", nodes, {"x": [1, 4]}, constants={"c": [-1, 128, 300, 40000]})
    assert_like_onnx_runtime(model, {"x": floats(1, 4)})


def test_float16_and_external_data(tmp_path):
    (tmp_path / "in").mkdir()
    model = conv(tmp_path / "in/m.onnx", weights=floats(4, 3, 3, 3).astype(np.float16))
    onnx.save(onnx.load(model), model, save_as_external_data=True, location="data", size_threshold=0)
    assert_like_onnx_runtime(model, {"x": floats(1, 3, 8, 8)})

    (tmp_path / "in/data").rename(tmp_path / "data")
    (tmp_path / "in/link").symlink_to(tmp_path / "data")
    for location in ("../data", str(tmp_path / "data"), "link"):
        proto = onnx.load(model, load_external_data=False)
        next(e for e in proto.graph.initializer[0].external_data if e.key == "location").value = location
        model.write_bytes(proto.SerializeToString())
        assert "outside the model's folder" in refusal("import", model, tmp_path)


def test_damaged_and_wrong_files(tmp_path):
    whole = conv(tmp_path / "m.onnx").read_bytes()
    pointer = b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"
    for contents, words in (
        (whole[:200], "truncated"),
        (pointer, "LFS"),
        (b"PK\3\4" + bytes(40), "PyTorch"),
        (b"", "empty"),
    ):
        (tmp_path / "m.onnx").write_bytes(contents)
        assert words in refusal("import", tmp_path / "m.onnx", tmp_path)


def test_any_name_stays_text(tmp_path):
    names = ["*/ int é;\n#x", "/head/Conv_output_0", "head.Conv_output_0", "1", "t1"]
    nodes = [make_node("Neg", [a], [b]) for a, b in zip(names, names[1:], strict=False)]
    model = save_model(tmp_path / "*é\n$(x).onnx", nodes, {names[0]: [2, 3], "unused": [1]}, names)
    assert_like_onnx_runtime(model, {names[0]: floats(2, 3), "unused": floats(1)})


@pytest.mark.parametrize("dtype", ["<f4", ">f4", "f8", "f2", "u1", ">i8", "?"])
def test_arrays_as_numpy_saves_them(dtype, tmp_path):
    x = np.asfortranarray(np.arange(6).reshape(1, 2, 3).astype(dtype))
    assert_close(run_ingot(relu(tmp_path / "m.onnx"), {"x": x}, ["y"]), [x.astype("f4")])


def test_bad_arrays_and_names(tmp_path):
    model = relu(tmp_path / "m.onnx")
    assert "[3, 2]" in run_ingot(model, {"x": floats(3, 2)}, ["y"])
    assert "not real numbers" in run_ingot(model, {"x": np.zeros((1, 2, 3), "c8")}, ["y"])
    assert "no input 'z'" in run_ingot(model, {"z": floats(1, 2, 3)}, ["y"])
    assert "no output 'z'" in run_ingot(model, {"x": floats(1, 2, 3)}, ["z"])
    assert "give the input 'x'" in run_ingot(model, {}, ["y"])


@pytest.mark.optimized
def test_the_cache_is_private_and_shared_by_runs_at_once(tmp_path, monkeypatch):
    for i in range(3):
        (tmp_path / str(i)).mkdir()
    x = floats(1, 2, 3)

    def run(i):
        assert_close(run_ingot(relu(tmp_path / f"{i}/m.onnx"), {"x": x}, ["y"]), [np.maximum(x, 0)])

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(run, range(3)))
    cache = tmp_path / "cache/ingot"
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700
    assert len(os.listdir(cache)) == 1
    monkeypatch.setenv("PATH", "/nonexistent")  # so there is no compiler
    run(0)
    cache.chmod(0o777)
    assert "only you can write" in run_ingot(tmp_path / "0/m.onnx", {"x": x}, ["y"])


def test_check_names_the_first_layer_that_strays(tmp_path):
    nodes = [
        make_node("Neg", ["x"], ["/a"]),
        make_node("Relu", ["/a"], ["/b"]),
        make_node("Neg", ["/b"], ["y"]),
    ]
    model = save_model(tmp_path / "m.onnx", nodes, {"x": [1, 9]})
    assert json.loads(ingot("check", model, "--json").stdout)["passed"]
    x = floats(1, 9)
    options = []
    for name, array in {"x": x, "/a": -x, "/b": x, "y": x}.items():
        np.save(tmp_path / f"{name[-1]}.npy", array)
        options += ["--input" if name == "x" else "--expect", f"{name}={tmp_path / name[-1]}.npy"]
    done = ingot("check", model, *options, "--json")
    assert done.returncode == 2
    assert json.loads(done.stdout)["first_stray"]["name"] == "b"


@pytest.mark.optimized
def test_bench_reports_each_step(tmp_path):
    report = json.loads(ingot("bench", conv(tmp_path / "m.onnx"), "--json", "--seconds", 0).stdout)
    assert 0 < report["latency_ms"]["best"] <= report["latency_ms"]["median"] <= report["latency_ms"]["p99"]
    assert [step["name"] for step in report["steps"]] == ["x", "y", "y"]
    assert report["limits"]["float_gflops"] > 0
