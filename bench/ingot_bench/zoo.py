"""Networks in PyTorch with random weights, exported to ONNX. The benchmark and the tests share them."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import torchvision
from torch import Tensor, nn

# mypy: disable-error-code="misc, no-any-return"


def conv(inputs: int, outputs: int, size: int = 1, stride: int = 1, activation: Any = nn.SiLU) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs), activation()
    )


class UNet(nn.Module):
    """Ronneberger et al., 2015, with four levels, padding and BatchNorm."""

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        widths = [width << level for level in range(5)]
        self.down = nn.ModuleList(self.pair(a, b) for a, b in zip([3, *widths], widths, strict=False))
        self.grow = nn.ModuleList(nn.ConvTranspose2d(2 * w, w, 2, 2) for w in widths[3::-1])
        self.up = nn.ModuleList(self.pair(2 * w, w) for w in widths[3::-1])
        self.head = nn.Conv2d(width, 1, 1)

    @staticmethod
    def pair(inputs: int, outputs: int) -> nn.Module:
        return nn.Sequential(conv(inputs, outputs, 3, 1, nn.ReLU), conv(outputs, outputs, 3, 1, nn.ReLU))

    def forward(self, x: Tensor) -> Tensor:
        skips: list[Tensor] = []
        for level in self.down:
            skips.append(level(nn.functional.max_pool2d(skips[-1], 2) if skips else x))
        x = skips.pop()
        for grow, level in zip(self.grow, self.up, strict=True):
            x = level(torch.cat([grow(x), skips.pop()], 1))
        return self.head(x).sigmoid()


class SplitBlock(nn.Module):
    """YOLOv8's C2f: half the channels pass through a chain, and every stage is kept."""

    def __init__(self, inputs: int, outputs: int, stages: int = 1, residual: bool = False) -> None:
        super().__init__()
        half = outputs // 2
        self.enter, self.leave = conv(inputs, outputs), conv((2 + stages) * half, outputs)
        self.stages = nn.ModuleList(
            nn.Sequential(conv(half, half, 3), conv(half, half, 3)) for _ in range(stages)
        )
        self.residual = residual

    def forward(self, x: Tensor) -> Tensor:
        kept = list(self.enter(x).chunk(2, 1))
        for stage in self.stages:
            kept.append(kept[-1] + stage(kept[-1]) if self.residual else stage(kept[-1]))
        return self.leave(torch.cat(kept, 1))


class YoloV8n(nn.Module):
    """The architecture of YOLOv8n, with its detection head: 4 box values and 80 classes an anchor."""

    def __init__(self) -> None:
        super().__init__()

        def stage(width: int, stages: int) -> list[nn.Module]:
            return [conv(width // 2, width, 3, 2), SplitBlock(width, width, stages, True)]

        def head(inputs: int, width: int) -> nn.Module:
            return nn.Sequential(conv(inputs, width, 3), conv(width, width, 3), nn.Conv2d(width, width, 1))

        self.to8 = nn.Sequential(conv(3, 16, 3, 2), *stage(32, 1), *stage(64, 2))
        self.to16 = nn.Sequential(*stage(128, 2))
        self.to32 = nn.Sequential(*stage(256, 1), conv(256, 128))
        self.pyramid = conv(512, 256)
        self.mix = nn.ModuleList(SplitBlock(a, b) for a, b in ((384, 128), (192, 64), (192, 128), (384, 256)))
        self.shrink = nn.ModuleList(conv(w, w, 3, 2) for w in (64, 128))
        self.boxes = nn.ModuleList(head(w, 64) for w in (64, 128, 256))
        self.classes = nn.ModuleList(head(w, 80) for w in (64, 128, 256))
        self.expectation = nn.Conv2d(16, 1, 1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        p8 = self.to8(x)
        p16 = self.to16(p8)
        pooled = [self.to32(p16)]
        for _ in range(3):
            pooled.append(nn.functional.max_pool2d(pooled[-1], 5, 1, 2))
        p32 = self.pyramid(torch.cat(pooled, 1))
        p16 = self.mix[0](torch.cat([nn.functional.interpolate(p32, scale_factor=2.0), p16], 1))
        levels = [self.mix[1](torch.cat([nn.functional.interpolate(p16, scale_factor=2.0), p8], 1))]
        for i, skip in enumerate((p16, p32)):
            levels.append(self.mix[2 + i](torch.cat([self.shrink[i](levels[-1]), skip], 1)))
        return self.detect(levels)

    def detect(self, levels: list[Tensor]) -> Tensor:
        maps = [torch.cat([self.boxes[i](p), self.classes[i](p)], 1).flatten(2) for i, p in enumerate(levels)]
        boxes, classes = torch.cat(maps, 2).split([64, 80], 1)
        sides = self.expectation(boxes.view(1, 4, 16, -1).transpose(1, 2).softmax(1)).view(1, 4, -1)
        sizes = [(int(p.shape[2]), int(p.shape[3])) for p in levels]
        centres = torch.tensor([[x + 0.5, y + 0.5] for h, w in sizes for y in range(h) for x in range(w)]).T[
            None
        ]
        strides = torch.tensor([8.0 * 2**i for i, (h, w) in enumerate(sizes) for _ in range(h * w)])
        low, high = centres - sides[:, :2], centres + sides[:, 2:]
        return torch.cat([torch.cat([(low + high) / 2, high - low], 1) * strides, classes.sigmoid()], 1)


def resnet20() -> nn.Module:
    """He et al., 2015, for 32 x 32 images."""
    layers = [conv(3, 16, 3, 1, nn.ReLU)]
    for width in (16, 32, 64):
        shrink = nn.Sequential(nn.Conv2d(width // 2, width, 1, 2, bias=False), nn.BatchNorm2d(width))
        block = torchvision.models.resnet.BasicBlock
        layers += [
            block(width // 2, width, 2, shrink) if i == 0 and width > 16 else block(width, width)
            for i in range(3)
        ]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 10))


def audio() -> nn.Module:
    """M5 of Dai et al., 2016, on raw samples."""
    layers: list[nn.Module] = []
    for inputs, outputs, size, stride in ((1, 32, 80, 16), (32, 32, 3, 1), (32, 64, 3, 1), (64, 64, 3, 1)):
        layers += [
            nn.Conv1d(inputs, outputs, size, stride),
            nn.BatchNorm1d(outputs),
            nn.ReLU(),
            nn.MaxPool1d(4),
        ]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(64, 35), nn.LogSoftmax(1))


def mlp() -> nn.Module:
    return nn.Sequential(nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 10))


OWN: dict[str, tuple[Callable[[], nn.Module], list[int]]] = {
    "unet": (UNet, [3, 256, 256]),
    "yolov8n": (YoloV8n, [3, 640, 640]),
    "resnet20": (resnet20, [3, 32, 32]),
    "audio": (audio, [1, 16000]),
    "mlp": (mlp, [784]),
}


def build(case: str) -> tuple[nn.Module, Tensor]:
    """A network and an input for it. `case` is a name here or in torchvision, perhaps with @HEIGHTxWIDTH."""
    name, _, size = case.partition("@")
    torch.manual_seed(1)
    extra = {"init_weights": False, "aux_logits": False} if name in ("googlenet", "inception_v3") else {}
    make, shape = OWN.get(name, (lambda: torchvision.models.get_model(name, **extra), [3, 224, 224]))
    model = make().eval()
    x = torch.randn(1, *([3, *map(int, size.split("x"))] if size else shape))

    # As in a trained network, each BatchNorm knows the size of its input, so values neither fade nor grow.
    def calibrate(norm: Any, inputs: tuple[Tensor, ...]) -> None:
        norm.running_var.copy_(inputs[0].square().mean() * torch.empty_like(norm.bias).uniform_(0.7, 1.4))
        norm.bias.normal_(0, 0.1)

    norms = [m for m in model.modules() if isinstance(m, nn.BatchNorm1d | nn.BatchNorm2d)]
    hooks = [norm.register_forward_pre_hook(calibrate) for norm in norms]
    with torch.no_grad():
        model(x)
    for hook in hooks:
        hook.remove()
    return model, x


def export(model: nn.Module, x: Tensor, path: Path, **options: Any) -> None:
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(model, (x,), path, **({"dynamo": False, "opset_version": 17} | options))
