#!/usr/bin/env python3
"""Write benchmark networks as int8 TFLite files, from TensorFlow's own converter, with seeded random weights.

usage: make_int8_zoo.py OUT_DIR [NAME...]
Their inputs are small, so that an emulator runs each in seconds.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

keras, layers = tf.keras, tf.keras.layers


def squeezenet(x: Any) -> Any:
    x = layers.Conv2D(64, 3, 2, activation="relu")(x)
    for stage in ([16, 16], [32, 32], [48, 48, 64, 64]):
        x = layers.MaxPool2D(3, 2)(x)
        for width in stage:
            x = layers.Conv2D(width, 1, activation="relu")(x)
            x = layers.Concatenate()(
                [layers.Conv2D(4 * width, k, padding="same", activation="relu")(x) for k in (1, 3)]
            )
    return layers.GlobalAveragePooling2D()(layers.Conv2D(1000, 1, activation="relu")(x))


def unit(x: Any, width: int, kernel: int = 1, stride: int = 1) -> Any:
    x = layers.Conv2D(width, kernel, stride, padding="same", use_bias=False)(x)
    return layers.Activation("silu")(layers.BatchNormalization()(x))


def cross_stage(x: Any, width: int, depth: int) -> Any:
    main, side = unit(x, width // 2), unit(x, width // 2)
    for _ in range(depth):
        main = layers.Add()([main, unit(unit(main, width // 2), width // 2, 3)])
    return unit(layers.Concatenate()([main, side]), width)


def yolo(x: Any) -> Any:
    """The backbone and the upward path of a small YOLOv5, with one head."""
    x, levels = unit(x, 16, 3, 2), []
    for width, depth in ((32, 1), (64, 2), (128, 3), (256, 1)):
        x = cross_stage(unit(x, width, 3, 2), width, depth)
        levels.append(x)
    pooled = [unit(x, 128)]
    for _ in range(3):
        pooled.append(layers.MaxPool2D(5, 1, "same")(pooled[-1]))
    x = unit(layers.Concatenate()(pooled), 256)
    for width, level in ((128, levels[2]), (64, levels[1])):
        x = cross_stage(layers.Concatenate()([layers.UpSampling2D()(unit(x, width)), level]), width, 1)
    return layers.Conv2D(255, 1)(x)


def application(name: str, **settings: Any) -> Callable[[Any], Any]:
    make = getattr(keras.applications, name)
    return lambda x: make(weights=None, input_tensor=x, classifier_activation=None, **settings).output


ZOO: dict[str, tuple[Callable[[Any], Any], int]] = {
    "mobilenet_v1": (application("MobileNet"), 128),
    "mobilenet_v3_small": (application("MobileNetV3Small", include_preprocessing=False), 224),
    "efficientnet_b0": (application("EfficientNetB0"), 128),
    "resnet50": (application("ResNet50"), 96),
    "inception_v3": (application("InceptionV3"), 107),
    "squeezenet": (squeezenet, 160),
    "yolo": (yolo, 192),
}


def convert(name: str) -> bytes:
    keras.utils.set_random_seed(0)
    build, side = ZOO[name]
    image = layers.Input((side, side, 3), batch_size=1)
    model = keras.Model(image, build(image))
    samples = np.random.default_rng(0).random((4, 1, side, side, 3), np.float32)
    # Batch norms are fitted on one sample, and damped, so that activations keep an ordinary range.
    for norm in (layer for layer in model.layers if isinstance(layer, layers.BatchNormalization)):
        norm.momentum, norm.epsilon = 0.0, 1e-3
        norm.beta.assign(norm.beta + 0.3)
        if norm.gamma is not None:
            norm.gamma.assign(norm.gamma / 2)
    model(samples[0], training=True)
    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([sample] for sample in samples[1:])
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    return bytes(converter.convert())


if __name__ == "__main__":
    out = Path(sys.argv[1])
    out.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[2:] or ZOO:
        (out / f"{name}_int8.tflite").write_bytes(convert(name))
        print(name)
