"""Whole networks from PyTorch's two exporters, against ONNX Runtime."""

import numpy as np
import pytest
from onnx_tools import assert_like_onnx_runtime, run_ingot

pytestmark = pytest.mark.full

CASES = """
    resnet18 resnet50@161x203 resnext50_32x4d@97x128 vgg11 alexnet densenet121@100x132 squeezenet1_0
    squeezenet1_1@151x99 googlenet@190x171 inception_v3@299x299 mobilenet_v2@113x160 mobilenet_v3_small
    mobilenet_v3_large@131x96 mnasnet0_5 shufflenet_v2_x1_0@120x200 regnet_y_400mf regnet_x_400mf@65x65
    efficientnet_b0@143x224 efficientnet_v2_s@128x160 unet yolov8n audio mlp resnet20
""".split()  # noqa: SIM905


def check(model, x, path, dynamo):
    from ingot_bench import zoo

    zoo.export(
        model,
        x,
        path,
        dynamo=dynamo,
        opset_version=None if dynamo else 17,
        input_names=["input.1"],
        verbose=False,
    )
    assert_like_onnx_runtime(path, {"input.1": x.numpy()}, "--threads", 2, tolerance=1e-3)


@pytest.mark.parametrize("dynamo", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_network(case, dynamo, tmp_path):
    from ingot_bench import zoo

    check(*zoo.build(case), tmp_path / "model.onnx", dynamo)


def test_adaptive_pooling_at_another_size(tmp_path):
    from ingot_bench import zoo

    check(*zoo.build("alexnet@150x301"), tmp_path / "model.onnx", dynamo=True)


@pytest.mark.parametrize("opset", [9, 11, 13])
def test_old_opsets_with_a_symbolic_batch(opset, tmp_path):
    from ingot_bench import zoo

    model, x = zoo.build("shufflenet_v2_x0_5@64x64")
    zoo.export(
        model,
        x,
        tmp_path / "model.onnx",
        opset_version=opset,
        input_names=["x"],
        dynamic_axes={"x": {0: "n"}},
    )
    assert_like_onnx_runtime(tmp_path / "model.onnx", {"x": np.concatenate([x, -x, x * x])}, "--max-batch", 2)


def photographs():
    import skimage.data
    import torch

    images = [
        torch.tensor(getattr(skimage.data, name)()).permute(2, 0, 1)[None] / 255
        for name in ("chelsea", "coffee", "astronaut", "rocket")
    ]
    return [
        (torch.nn.functional.interpolate(image, (224, 224), mode="area") - 0.45) / 0.225 for image in images
    ]


@pytest.mark.parametrize("name", ["timm/resnet18.a1_in1k", "microsoft/resnet-50"])
def test_trained_weights(name, tmp_path):
    import timm
    import transformers

    if name.startswith("timm/"):
        model = timm.create_model(name.removeprefix("timm/"), pretrained=True)
    else:
        model = transformers.ResNetForImageClassification.from_pretrained(name)
    cat = photographs()[0]
    check(model.eval(), cat, tmp_path / "model.onnx", dynamo=False)
    logits = run_ingot(tmp_path / "model.onnx", {"input.1": cat.numpy()}, [""])
    assert logits[0].argmax() in range(281, 286)  # the cats


def test_int16_keeps_the_top_class_on_photographs(tmp_path):
    import skimage.data
    import timm
    import torch
    from ingot_bench import zoo

    model = timm.create_model("resnet50.a1_in1k", pretrained=True).eval()
    zoo.export(
        model, photographs()[0], tmp_path / "model.onnx", input_names=["x"], dynamic_axes={"x": {0: "n"}}
    )
    random, crops = np.random.default_rng(1), []
    for name in (
        "chelsea",
        "coffee",
        "astronaut",
        "rocket",
        "camera",
        "coins",
        "moon",
        "grass",
        "brick",
        "page",
    ):
        image = (
            torch.tensor(np.atleast_3d(getattr(skimage.data, name)()))
            .permute(2, 0, 1)
            .expand(3, -1, -1)[None]
            / 255
        )
        for i in range(100):
            side = int(min(image.shape[2:]) * random.uniform(0.4, 1))
            y, x = (random.integers(size - side + 1) for size in image.shape[2:])
            crop = torch.nn.functional.interpolate(
                image[..., y : y + side, x : x + side], (224, 224), mode="bilinear", antialias=True
            )
            crops.append(
                ((crop.flip(3) if i % 2 else crop) * (0.05 if i % 10 == 0 else 1) - 0.45) / 0.225
            )  # some are dark
    exact, narrow = (
        run_ingot(
            tmp_path / "model.onnx", {"x": np.concatenate(crops)}, [""], "--threads", 2, "--precision", p
        )[0]
        for p in ("float32", "int16")
    )
    agreement = np.mean(exact.argmax(1) == narrow.argmax(1))
    error = (np.abs(exact - narrow).max(1) / np.abs(exact).max(1)).max()
    print(f"the top class agrees on {agreement:.1%} of {len(crops)}, and the largest error is {error:.1e}")
    assert agreement >= 0.995
    assert error <= 1e-2
