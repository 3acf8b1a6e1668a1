"""Turns timm's trained ResNet-50 into a graph, a parameter file and a list of labels: convert.py DIR"""

import sys
from pathlib import Path
from typing import Any

import timm
import torch

MODEL = "resnet50.a1_in1k"


class GraphWriter:
    """Each method writes a layer and returns the name of its result."""

    def __init__(self) -> None:
        self.lines = ["Config Prefix=Classifier", "Input ToTensor=image Channels=3 Height=224 Width=224"]
        self.fields: dict[str, torch.Tensor] = {}

    def layer(self, text: str, name: str = "", **fields: torch.Tensor) -> str:
        name = name or f"t{len(self.lines)}"
        self.lines.append(f"{text} ToTensor={name}")
        self.fields |= {name + suffix: values for suffix, values in fields.items()}
        return name

    def conv_norm(self, x: str, conv: Any, norm: Any) -> str:
        window = {"Filter": conv.kernel_size, "Stride": conv.stride, "Padding": conv.padding}
        keys = " ".join(f"{key}H={h} {key}W={w}" for key, (h, w) in window.items())
        zeros = torch.zeros(conv.out_channels)
        x = self.layer(
            f"Conv FromTensor={x} ToChannels={len(zeros)} {keys}", Weights=conv.weight, Biases=zeros
        )
        moments = {"Means": norm.running_mean, "Variances": norm.running_var}
        return self.layer(
            f"BatchNorm FromTensor={x} Epsilon={norm.eps}", Scales=norm.weight, Shifts=norm.bias, **moments
        )

    def relu(self, x: str) -> str:
        return self.layer(f"Activation FromTensor={x} Kind=ReLU")

    def bottleneck(self, x: str, block: Any) -> str:
        shortcut = self.conv_norm(x, *block.downsample) if block.downsample else x
        x = self.relu(self.conv_norm(x, block.conv1, block.bn1))
        x = self.relu(self.conv_norm(x, block.conv2, block.bn2))
        x = self.conv_norm(x, block.conv3, block.bn3)
        return self.relu(self.layer(f"Add FromTensor1={x} FromTensor2={shortcut}"))


def main(folder: Path) -> None:
    model: Any = timm.create_model(MODEL, pretrained=True).eval()
    graph = GraphWriter()
    x = graph.relu(graph.conv_norm("image", model.conv1, model.bn1))
    x = graph.layer(f"Pooling FromTensor={x} Kind=Max3x3Stride2 PaddingH=1 PaddingW=1")
    for block in (*model.layer1, *model.layer2, *model.layer3, *model.layer4):
        x = graph.bottleneck(x, block)
    x = graph.layer(f"Pooling FromTensor={x} Kind=AvgGlobal")
    x = graph.layer(
        f"FullyConnected FromTensor={x} ToChannels=1000", Weights=model.fc.weight, Biases=model.fc.bias
    )
    graph.layer(f"Softmax FromTensor={x}", "prob")

    folder.mkdir(parents=True, exist_ok=True)
    (folder / "Classifier.graph").write_text("\n".join([*graph.lines, "Output FromTensor=prob\n"]))
    arrays = (values.detach().numpy().tobytes() for _, values in sorted(graph.fields.items()))
    (folder / "Classifier.params").write_bytes(b"".join(arrays))
    classes = timm.data.ImageNetInfo()
    (folder / "labels.txt").write_text("".join(classes.index_to_description(i) + "\n" for i in range(1000)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
