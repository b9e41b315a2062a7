"""Exports Paddle's classifiers with paddle2onnx. Usage: from_paddle.py FOLDER"""

import sys

import paddle
from paddle.vision import models

paddle.seed(0)
for name in ("mobilenet_v3_small", "shufflenet_v2_x0_25", "squeezenet1_1", "resnet18"):
    model = getattr(models, name)()
    for layer in model.sublayers():
        if hasattr(layer, "_momentum"):
            layer._momentum = 0.0
    model(paddle.randn([4, 3, 224, 224]))
    model.eval()
    image = paddle.static.InputSpec([None, 3, 224, 224], "float32")
    paddle.onnx.export(model, f"{sys.argv[1]}/paddle_{name}", input_spec=[image], opset_version=13)
