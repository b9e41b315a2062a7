#!/usr/bin/env python3
"""Writes recurrent layers with random weights, for bench/peers/versus_own_runtime.py.

Usage: make_recurrent_zoo.py onnx|tflite FOLDER. The first needs onnxruntime, and the second tensorflow and tf_keras.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

# Steps, batch and units: a wake word, a line of text, and a batch of sentences. The input is as wide as the state.
SIZES = [(50, 1, 64), (100, 1, 256), (32, 16, 128)]
random = np.random.default_rng(0)


def write_onnx(folder: Path, kind: str, steps: int, batch: int, units: int) -> None:
    import onnx
    from onnx import helper, numpy_helper
    from onnxruntime.quantization import quantize_dynamic

    rows = {"RNN": 1, "GRU": 3, "LSTM": 4}[kind] * units
    shapes = {"w": (2, rows, units), "r": (2, rows, units), "b": (2, 2 * rows)}
    weights = [
        numpy_helper.from_array(random.normal(0, 0.7 / np.sqrt(units), shape).astype(np.float32), name)
        for name, shape in shapes.items()
    ]
    layer = helper.make_node(kind, ["x", *shapes], ["y"], hidden_size=units, direction="bidirectional")
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [steps, batch, units])
    y = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [steps, 2, batch, units])
    graph = helper.make_graph([layer], kind, [x], [y], weights)
    path = folder / f"{kind.lower()}_{steps}x{batch}x{units}.onnx"
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    if kind == "LSTM":  # the only one that ONNX Runtime quantises. Without VNNI it saturates on the full range.
        quantize_dynamic(path, path.with_stem(path.stem + "_int8"), reduce_range=True)


def write_tflite(folder: Path, kind: str, steps: int, batch: int, units: int) -> None:
    import tensorflow as tf
    import tf_keras  # the converter fuses its LSTM into one operator, and makes a WHILE of the others

    x = tf_keras.Input((steps, units), batch)
    layer = getattr(tf_keras.layers, kind.replace("RNN", "SimpleRNN"))(units, return_sequences=True)
    converter = tf.lite.TFLiteConverter.from_keras_model(tf_keras.Model(x, layer(x)))
    name = f"{kind.lower()}_{steps}x{batch}x{units}"
    (folder / f"{name}.tflite").write_bytes(converter.convert())

    def samples() -> Iterator[list[NDArray[np.float32]]]:
        yield [random.uniform(-1, 1, x.shape).astype(np.float32)]

    if kind == "LSTM":
        converter.optimizations, converter.representative_dataset = [tf.lite.Optimize.DEFAULT], samples
        (folder / f"{name}_int8.tflite").write_bytes(converter.convert())


if __name__ == "__main__":
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    for cell in ["LSTM", "GRU", "RNN"]:
        for size in SIZES:
            {"onnx": write_onnx, "tflite": write_tflite}[sys.argv[1]](Path(sys.argv[2]), cell, *size)
