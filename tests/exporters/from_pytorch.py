"""Exports small networks with both of PyTorch's exporters, with fixed and open shapes. Usage: from_pytorch.py FOLDER"""

import sys
import warnings
from pathlib import Path

import torch
from torch import nn
from torchvision import models
from torchvision.models import segmentation, swin_transformer


def block(inputs, outputs, size=3, stride=1):
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, size // 2), nn.BatchNorm2d(outputs), nn.SiLU())


class Detector(nn.Module):
    """In the style of YOLOv8: split stages, a pyramid of pools, and boxes from a distribution around each cell."""

    def __init__(self):
        super().__init__()
        self.stem, self.half_stage, self.down = block(3, 16, 3, 8), block(8, 8), block(24, 16, 3, 2)
        self.heads = nn.ModuleList([nn.Conv2d(56, 4 * 8 + 3, 1), nn.Conv2d(32, 4 * 8 + 3, 1)])

    def forward(self, x):
        first, second = self.stem(x).chunk(2, 1)
        fine = torch.cat([first, second, second + self.half_stage(second)], 1)
        coarse = self.down(fine)
        coarse = torch.cat([coarse, nn.functional.max_pool2d(coarse, 5, 1, 2)], 1)
        fine = torch.cat([fine, nn.functional.interpolate(coarse, scale_factor=2.0)], 1)
        results = []
        for head, features, stride in zip(self.heads, (fine, coarse), (8, 16), strict=True):
            batch, _, height, width = features.shape
            sides, classes = head(features).flatten(2).split([32, 3], 1)
            reach = (sides.view(batch, 4, 8, -1).softmax(2) * torch.arange(8.0)[:, None]).sum(2)
            rows, columns = torch.meshgrid(
                torch.arange(height).float() + 0.5, torch.arange(width).float() + 0.5, indexing="ij"
            )
            cells, (before, after) = torch.stack([columns, rows]).flatten(1), reach.chunk(2, 1)
            results.append(
                torch.cat([(cells + (after - before) / 2) * stride, (before + after) * stride, classes.sigmoid()], 1)
            )
        return torch.cat(results, 2)


class Segmenter(nn.Module):
    def __init__(self, make):
        super().__init__()
        self.network = make(weights_backbone=None)

    def forward(self, x):
        return self.network(x)["out"]


ANY_SIZE = {
    "detector": Detector,
    "lraspp": lambda: Segmenter(segmentation.lraspp_mobilenet_v3_large),
    "deeplab": lambda: Segmenter(segmentation.deeplabv3_mobilenet_v3_large),
    "shufflenet": models.shufflenet_v2_x0_5,
    "convnext": lambda: models.ConvNeXt(
        [models.convnext.CNBlockConfig(32, 64, 1), models.convnext.CNBlockConfig(64, None, 1)]
    ),
}
ONE_SIZE = {
    "mobilenet": models.mobilenet_v3_small,
    "googlenet": lambda: models.googlenet(aux_logits=False, init_weights=False, transform_input=True),
    "vit": lambda: models.VisionTransformer(224, 32, 1, 2, 64, 128),
    "swin": lambda: models.SwinTransformer([4, 4], 32, [2, 2], [2, 2], [7, 7]),
    "swin_v2": lambda: models.SwinTransformer(
        [4, 4],
        32,
        [2, 2],
        [2, 2],
        [8, 8],
        block=swin_transformer.SwinTransformerBlockV2,
        downsample_layer=swin_transformer.PatchMergingV2,
    ),
    "maxvit": lambda: models.MaxVit((224, 224), 16, 7, [32, 32], [1, 1], 16, 0.0),
}


def with_ordinary_ranges(network):
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1.0
        if isinstance(layer, nn.Linear):
            nn.init.normal_(layer.weight, std=layer.in_features**-0.5)
    with torch.no_grad():
        network.train()(torch.randn(4, 3, 224, 224))
    return network.eval()


warnings.simplefilter("ignore")
torch.manual_seed(0)
for name, make in (ANY_SIZE | ONE_SIZE).items():
    network, axes = with_ordinary_ranges(make()), [0, 2, 3] if name in ANY_SIZE else [0]
    for style, options in {
        "script": {"dynamo": False},
        "script_open": {"dynamo": False, "dynamic_axes": {"x": {axis: f"axis{axis}" for axis in axes}}},
        "dynamo_open": {"dynamo": True, "dynamic_shapes": (dict.fromkeys(axes, torch.export.Dim.AUTO),)},
    }.items():
        path = Path(sys.argv[1], f"pytorch_{name}_{style}.onnx")
        torch.onnx.export(network, (torch.randn(2, 3, 224, 224),), path, input_names=["x"], verbose=False, **options)
