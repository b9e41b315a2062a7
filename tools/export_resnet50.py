#!/usr/bin/env python3
"""Export a pretrained ImageNet classifier from timm to ONNX, with its class names and how it is fed.

Needs torch, onnx and timm, which downloads the weights on first use.
"""

import argparse
from pathlib import Path

import onnx
import timm
import torch
from timm.data import ImageNetInfo


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the .onnx file; the labels go into it, and beside it as .txt")
    parser.add_argument("--model", default="resnet50.a1_in1k")
    args = parser.parse_args()

    model = timm.create_model(args.model, pretrained=True).eval()
    args.output.parent.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(
        model,
        (torch.zeros(1, 3, 224, 224),),
        args.output,
        input_names=["image"],
        output_names=["scores"],
        opset_version=17,
        dynamo=False,
    )
    classes = ImageNetInfo()
    names = [classes.index_to_description(index).split(",")[0] for index in range(classes.num_classes())]
    exported = onnx.load(args.output)
    properties = {
        "Image.BitmapPixelFormat": "Rgb8",
        "pixel_mean": str([255 * value for value in model.pretrained_cfg["mean"]]),
        "pixel_std": str([255 * value for value in model.pretrained_cfg["std"]]),
        "names": str(dict(enumerate(names))),
    }
    onnx.helper.set_model_props(exported, properties)
    onnx.save(exported, args.output)
    labels = args.output.with_suffix(".txt")
    labels.write_text("\n".join(names) + "\n", encoding="utf-8")
    print(f"wrote {args.output} and {labels}")


if __name__ == "__main__":
    main()
