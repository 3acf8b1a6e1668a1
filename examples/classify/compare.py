"""Checks that the app names the same five classes as PyTorch: compare.py DIR [PHOTOGRAPH]"""

import subprocess
import sys
from pathlib import Path

import numpy as np
import skimage.data
import timm
import torch


def main(folder: Path, photograph: Path) -> None:
    tensor = folder / "image.f32"
    command = [folder / "classify", folder / "Classifier.params", folder / "labels.txt", photograph, tensor]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    print(f"{photograph.name}\n{printed}", end="")

    # PyTorch gets the app's own pixels: another resampler's rounding can swap classes that nearly tie.
    image = torch.from_numpy(np.fromfile(tensor, np.float32).reshape(1, 3, 224, 224))
    with torch.no_grad():
        best = timm.create_model("resnet50.a1_in1k", pretrained=True).eval()(image)[0].softmax(0).topk(5)
    print("PyTorch:", *(f"{p:.4f} {i}" for p, i in zip(best.values, best.indices, strict=True)), sep="  ")
    if [int(line.split()[1]) for line in printed.splitlines()] != best.indices.tolist():
        raise SystemExit("The top five differ.")


if __name__ == "__main__":
    cat = Path(skimage.data.__file__).parent / "chelsea.png"
    main(Path(sys.argv[1]), Path(sys.argv[2]) if len(sys.argv) > 2 else cat)
