#!/usr/bin/env python3
"""Writes a small ONNX model for each operator, at the sizes of real networks, for bench/peers/versus_own_runtime.py.

Usage: make_operator_zoo.py FOLDER
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

random = np.random.default_rng(0)
Port = tuple[int, list[int]]  # an input's type and shape
FLOAT, INT32, INT64, BOOL, UINT8 = (
    TensorProto.FLOAT,
    TensorProto.INT32,
    TensorProto.INT64,
    TensorProto.BOOL,
    TensorProto.UINT8,
)
IMAGE, TOKENS = [1, 64, 56, 56], [1, 384, 512]
image: Port = FLOAT, IMAGE
tokens: Port = FLOAT, TOKENS


def weights(*shape: int) -> NDArray[np.float32]:
    return random.normal(0, 0.1, shape).astype(np.float32)


def integers(*values: int) -> NDArray[np.int64]:
    return np.array(values, np.int64)


def scalar(value: float) -> NDArray[np.float32]:
    return np.array(value, np.float32)


def write(name: str, *inputs: Port | NDArray[Any] | None, outputs: int = 1, **attributes: Any) -> None:
    """The name starts with the operator's type. An array is a constant."""
    names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    results = [f"y{i}" for i in range(outputs)]
    named = list(zip(names, inputs, strict=True))
    graph = helper.make_graph(
        [helper.make_node(name.split("_")[0], names, results, **attributes)],
        name,
        [helper.make_tensor_value_info(key, *x) for key, x in named if isinstance(x, tuple)],
        [onnx.ValueInfoProto(name=key) for key in results],
        [numpy_helper.from_array(x, key) for key, x in named if isinstance(x, np.ndarray)],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    onnx.save(onnx.shape_inference.infer_shapes(model), Path(sys.argv[1], f"{name}.onnx"))


def write_elementwise() -> None:
    for name in [
        "Abs", "Acos", "Asin", "Asinh", "Atan", "Atanh", "Ceil", "Celu", "Cos", "Cosh", "Elu", "Erf", "Exp",
        "Floor", "Gelu", "HardSigmoid", "HardSwish", "IsInf", "IsNaN", "LeakyRelu", "Log", "Mish", "Neg",
        "Reciprocal", "Relu", "Round", "Selu", "Shrink", "Sigmoid", "Sign", "Sin", "Sinh", "Softplus", "Softsign",
        "Sqrt", "Tan", "Tanh", "ThresholdedRelu",
    ]:  # fmt: skip
        write(name, tokens)
    for name in ["Add", "Div", "Equal", "Greater", "GreaterOrEqual", "Less", "Max", "Min", "Mul", "Pow", "Sub"]:
        for kind, suffix in (FLOAT, ""), (INT32, "_int32"), (INT64, "_int64"):
            write(name + suffix, (kind, TOKENS), (kind, TOKENS))
    for name in "And", "Or", "Xor":
        write(name, (BOOL, TOKENS), (BOOL, TOKENS))
    write("Not", (BOOL, TOKENS))
    write("Add_channels", image, weights(64, 1, 1))
    write("BitwiseAnd", (INT32, TOKENS), (INT32, TOKENS))
    write("Clip", tokens, scalar(0.2), scalar(0.8))
    write("Mod", tokens, tokens, fmod=1)
    write("Mod_int64", (INT64, TOKENS), (INT64, TOKENS))
    write("Pow_cube", tokens, scalar(3))
    write("PRelu", image, weights(64, 1, 1))
    write("Sum", tokens, tokens, tokens)
    write("Where", (BOOL, TOKENS), tokens, tokens)
    for source, target in (FLOAT, INT32), (FLOAT, INT64), (INT64, FLOAT), (UINT8, FLOAT), (FLOAT, BOOL), (INT64, INT32):
        write(
            f"Cast_{TensorProto.DataType.Name(source)}_{TensorProto.DataType.Name(target)}".title(),
            (source, TOKENS),
            to=target,
        )
    write("QuantizeLinear", tokens, scalar(0.01), np.array(3, np.uint8))
    write("DequantizeLinear", (UINT8, TOKENS), scalar(0.01), np.array(3, np.uint8))
    write("DynamicQuantizeLinear", tokens, outputs=3)


def write_reductions() -> None:
    for axis in 1, 2:
        for name in ["L1", "L2", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"]:
            write(f"Reduce{name}_{axis}", tokens if name != "Prod" else (FLOAT, [4096, 8, 8]), integers(axis))
        for name in "ArgMax", "ArgMin", "Hardmax", "LogSoftmax", "LpNormalization", "Softmax":
            write(f"{name}_{axis}", tokens, axis=axis)
        write(f"CumSum_{axis}", tokens, np.array(axis))
    write("ReduceSum_int64", (INT64, TOKENS), integers(2))
    write("TopK", (FLOAT, [1, 200_000]), integers(300), outputs=2)
    write("TopK_rows", tokens, integers(5), outputs=2)
    write("BatchNormalization", image, weights(64), weights(64), weights(64), 1 + weights(64))
    write("GroupNormalization", image, weights(64), weights(64), num_groups=8)
    write("InstanceNormalization", image, weights(64), weights(64))
    write("LayerNormalization", tokens, weights(512), weights(512))
    write("LRN", image, size=5)


def write_movement() -> None:
    write("Concat", image, image, axis=1)
    write("DepthToSpace", image, blocksize=2)
    write("Expand", (FLOAT, [1, 384, 1]), integers(*TOKENS))
    write("Gather_rows", weights(5000, 256), (INT64, [1, 512]))
    write("Gather_columns", tokens, (INT64, [300]), axis=2)
    write("GatherElements", tokens, (INT64, TOKENS), axis=2)
    write("GatherND", (FLOAT, [64, 64, 32]), (INT64, [4000, 2]))
    write("OneHot", (INT64, [2048]), np.array(100), np.array([0, 1], np.float32))
    write("Pad", image, integers(0, 0, 1, 1, 0, 0, 1, 1))
    write("Pad_reflect", image, integers(0, 0, 3, 3, 0, 0, 3, 3), mode="reflect")
    write("ScatterElements", tokens, (INT64, [1, 384, 64]), (FLOAT, [1, 384, 64]), axis=2)
    write("ScatterND", (FLOAT, [384, 512]), (INT64, [100, 1]), (FLOAT, [100, 512]))
    write("Slice_stepped", image, integers(0, 0), integers(56, 56), integers(2, 3), integers(2, 2))
    write("SpaceToDepth", image, blocksize=2)
    write("Split", image, axis=1, num_outputs=2, outputs=2)
    write("Tile", image, integers(1, 2, 1, 1))
    write("Transpose", image, perm=[0, 2, 3, 1])
    write("Transpose_heads", (FLOAT, [1, 384, 8, 64]), perm=[0, 2, 1, 3])
    write("Trilu", tokens)


def write_windows() -> None:
    same: dict[str, Any] = {"pads": [1] * 4}
    write("AveragePool", image, kernel_shape=[3, 3], **same)
    write("GlobalAveragePool", image)
    write("GlobalMaxPool", image)
    write("MaxPool", image, kernel_shape=[3, 3], strides=[2, 2], **same)
    write("MaxPool_indices", image, kernel_shape=[2, 2], strides=[2, 2], outputs=2)
    write("MaxPool_3d", (FLOAT, [1, 16, 16, 32, 32]), kernel_shape=[2] * 3, strides=[2] * 3)
    write("Conv", image, weights(64, 64, 3, 3), **same)
    write("Conv_1d", (FLOAT, [1, 128, 1000]), weights(128, 128, 7), dilations=[3], pads=[9, 9])
    write("Conv_3d", (FLOAT, [1, 16, 16, 32, 32]), weights(16, 16, 3, 3, 3), pads=[1] * 6)
    write("Conv_depthwise", image, weights(64, 1, 13, 13), group=64, pads=[6] * 4)
    write("Conv_filter", (FLOAT, [1, 1, 44100]), weights(1, 1, 256), strides=[2])
    write("Conv_one_output", image, weights(1, 64, 3, 3), **same)
    write("Conv_patches", (FLOAT, [1, 3, 224, 224]), weights(96, 3, 4, 4), strides=[4, 4])
    write("ConvTranspose", image, weights(64, 32, 4, 4), strides=[2, 2], **same)
    write("ConvTranspose_inverse_stft", (FLOAT, [1, 514, 200]), weights(514, 1, 512), strides=[128])
    write("ConvTranspose_mask", image, weights(64, 1, 2, 2), strides=[2, 2])
    write("ConvTranspose_vocoder", (FLOAT, [1, 128, 200]), weights(128, 64, 16), strides=[8], pads=[4, 4])
    write("GridSample", image, (FLOAT, [1, 56, 56, 2]))
    for mode in "nearest", "linear", "cubic":
        write(f"Resize_{mode}", image, None, np.array([1, 1, 2, 2], np.float32), mode=mode)
    write(
        "RoiAlign",
        image,
        (20 * np.sort(random.random((50, 4)))).astype(np.float32),
        np.zeros(50, np.int64),
        output_height=7,
        output_width=7,
    )


def write_products() -> None:
    write("DFT", (FLOAT, [100, 512, 1]), None, np.array(1))
    write("Einsum", (FLOAT, [8, 128, 64]), (FLOAT, [8, 128, 64]), equation="hqd,hkd->hqk")
    write("Gemm", (FLOAT, [1, 1024]), weights(1000, 1024), weights(1000), transB=1)
    write("MatMul", tokens, weights(512, 512))
    write("MatMul_batched", (FLOAT, [12, 128, 64]), (FLOAT, [12, 64, 128]))
    write("MatMulInteger", (UINT8, [128, 512]), random.integers(-64, 64, (512, 512), np.int8))
    write("STFT", (FLOAT, [1, 16000, 1]), np.array(160), np.hanning(512).astype(np.float32), np.array(512))


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    for write_some in write_elementwise, write_reductions, write_movement, write_windows, write_products:
        write_some()
