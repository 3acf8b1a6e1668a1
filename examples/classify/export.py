"""Saves timm's trained ResNet-50 as an ONNX file, with a list of its labels: export.py DIR"""

import sys
from pathlib import Path

import timm
import torch


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    model = torch.nn.Sequential(
        timm.create_model("resnet50.a1_in1k", pretrained=True), torch.nn.Softmax(1)
    ).eval()
    image = torch.zeros(1, 3, 224, 224)
    torch.onnx.export(
        model,
        (image,),
        folder / "Classifier.onnx",
        input_names=["image"],
        output_names=["prob"],
        verbose=False,
    )
    classes = timm.data.ImageNetInfo()
    (folder / "labels.txt").write_text("".join(classes.index_to_description(i) + "\n" for i in range(1000)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
