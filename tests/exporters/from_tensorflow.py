"""Exports small Keras networks with tf2onnx and the TFLite converter. Usage: from_tensorflow.py FOLDER"""

import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import tf2onnx
from keras import applications, layers


def segmenter():
    image = layers.Input((None, None, 3))
    fine = layers.Conv2D(8, 3, padding="same", activation="relu")(image)
    x = layers.SeparableConv2D(16, 3, padding="same", dilation_rate=2, activation="elu")(layers.MaxPool2D()(fine))
    x = layers.PReLU(shared_axes=[1, 2])(layers.Conv2D(16, 3, padding="same", dilation_rate=3)(x))
    ways_up = [layers.Conv2DTranspose(8, 3, 2, "same"), layers.UpSampling2D(), layers.UpSampling2D(2, None, "bilinear")]
    x = layers.GroupNormalization(4)(layers.Concatenate()([fine, *(up(x) for up in ways_up)]))
    return keras.Model(image, layers.Conv2D(3, 1, activation="softmax")(x))


def keywords():
    sound = layers.Input((49, 40))
    x = layers.AveragePooling1D(2)(layers.Conv1D(32, 3, padding="causal", dilation_rate=2, activation="swish")(sound))
    x = layers.LayerNormalization()(x)
    x = layers.GRU(16, unroll=True, return_sequences=True)(x + layers.MultiHeadAttention(2, 16)(x, x))
    return keras.Model(sound, layers.Dense(12, activation="softplus")(layers.GlobalMaxPooling1D()(x)))


def save_tflite(model, name, optimizations=(), types=()):
    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    converter.optimizations, converter.target_spec.supported_types = list(optimizations), list(types)
    Path(sys.argv[1], f"tensorflow_{name}.tflite").write_bytes(converter.convert())


keras.utils.set_random_seed(0)
untrained = {"weights": None, "input_shape": (96, 96, 3)}
for name, model in {
    "segmenter": segmenter(),
    "keywords": keywords(),
    "mobilenet_v2": applications.MobileNetV2(alpha=0.35, **untrained),
    "mobilenet_v3": applications.MobileNetV3Small(**untrained),
}.items():
    for layer in model.layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0.0
    model(np.random.randn(4, *[extent or 32 for extent in model.input_shape[1:]]).astype(np.float32), training=True)
    path = f"{sys.argv[1]}/tensorflow_{name}.onnx"
    tf2onnx.convert.from_function(
        tf.function(model.__call__), [tf.TensorSpec(model.input_shape)], opset=15, output_path=path
    )
    save_tflite(model, name)
    if name == "mobilenet_v2":
        save_tflite(model, name + "_half", [tf.lite.Optimize.DEFAULT], [tf.float16])
        for weights in model.weights:
            if weights.ndim > 1:
                weights.assign(weights * (np.random.rand(*weights.shape) < 0.25) * 2)
        save_tflite(model, name + "_sparse", [tf.lite.Optimize.EXPERIMENTAL_SPARSITY])
