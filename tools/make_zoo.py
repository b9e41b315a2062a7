#!/usr/bin/env python3
"""Write the benchmark networks as ONNX, with seeded random weights.

usage: make_zoo.py OUT_DIR [NAME...]
A name is one of ZOO, unet, any torchvision or timm classifier, or a detector such as yolov8n, which needs ultralytics.
Batch-norm statistics are fitted on random input, so activations keep an ordinary range.
"""

import os
import sys
import warnings
from pathlib import Path

import timm
import torch
import torchvision
from torch import nn

ZOO = [
    "resnet18",
    "resnet50",
    "mobilenet_v2",
    "mobilenet_v3_small",
    "squeezenet1_1",
    "inception_v3",
    "tiny_yolo",
    "down_bilinear",
    "down_maxpool",
]


def tiny_yolo() -> nn.Module:
    layers: list[nn.Module] = []
    inputs = 3
    for i, outputs in enumerate([16, 32, 64, 128, 256, 512, 1024, 512]):
        layers += [nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.LeakyReLU(0.1)]
        layers += [nn.MaxPool2d(2, 2)] if i < 5 else []
        inputs = outputs
    return nn.Sequential(*layers, nn.Conv2d(inputs, 425, 1))


class UNet(nn.Module):  # type: ignore[misc]
    """One level, which holds all the coarser ones."""

    def __init__(self, inputs: int, width: int, levels: int) -> None:
        super().__init__()
        self.down = self.block(inputs, width)
        self.coarser = levels > 1 and nn.Sequential(
            nn.MaxPool2d(2), UNet(width, 2 * width, levels - 1), nn.ConvTranspose2d(2 * width, width, 2, 2)
        )
        self.up = self.block(2 * width, width)

    @staticmethod
    def block(inputs: int, outputs: int) -> nn.Module:
        layers: list[nn.Module] = []
        for channels in (inputs, outputs):
            layers += [nn.Conv2d(channels, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()]
        return nn.Sequential(*layers)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.down(x)
        return self.up(torch.cat([x, self.coarser(x)], 1)) if self.coarser else x


def ultralytics_detector(name: str) -> nn.Module:
    os.environ["YOLO_OFFLINE"] = "true"  # it would report its use
    from ultralytics.nn.tasks import DetectionModel

    net = DetectionModel(f"{name}.yaml", verbose=False)
    net.model[-1].export, net.model[-1].format = True, "onnx"
    return net


def network(name: str) -> tuple[nn.Module, tuple[int, int]]:
    """Return the module and its input's height and width."""
    if name == "tiny_yolo":
        return tiny_yolo(), (416, 416)
    if name == "down_bilinear":
        return nn.Upsample(size=(480, 640), mode="bilinear"), (1920, 2560)
    if name == "down_maxpool":
        return nn.MaxPool2d(4, 4), (1920, 2560)
    if name == "inception_v3":
        return torchvision.models.inception_v3(aux_logits=False, init_weights=False), (299, 299)
    if name == "unet":
        return nn.Sequential(UNet(3, 16, 4), nn.Conv2d(16, 2, 1)), (256, 256)
    if name.startswith("yolo"):
        return ultralytics_detector(name), (320, 320)
    if name in torchvision.models.list_models():
        return torchvision.models.get_model(name), (224, 224)
    net = timm.create_model(name)
    for key, weights in net.named_parameters():
        if key.endswith(
            "gamma"
        ):  # a layer scale starts at 1e-6, which would hide its block from the check of the outputs
            nn.init.constant_(weights, 0.3)
    return net, net.default_cfg["input_size"][1:]


def export(name: str, folder: Path) -> None:
    torch.manual_seed(0)
    net, size = network(name)
    for module in net.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1.0
    with torch.no_grad():
        net.train()(torch.randn(4, 3, *size))
    torch.onnx.export(
        net.eval(),
        torch.randn(1, 3, *size),
        folder / f"{name}.onnx",
        dynamo=False,
        opset_version=17,
        input_names=["input"],
        output_names=["output"],
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    out = Path(sys.argv[1])
    out.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[2:] or ZOO:
        export(name, out)
        print(name)
