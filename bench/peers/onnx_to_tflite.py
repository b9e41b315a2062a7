"""Rewrites an ordinary CNN from ONNX as TFLite, channels-last and with its activations fused, as XNNPACK likes it.

The published converters need TensorFlow, and minutes for each model. compare.py checks the result.
"""

from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema
from onnx import numpy_helper

PLAIN = {"Sigmoid": "LOGISTIC", "HardSwish": "HARD_SWISH"}
FUSED: dict[tuple[float, ...], int] = {
    (0, np.inf): schema.ActivationFunctionType.RELU,
    (0, 6): schema.ActivationFunctionType.RELU6,
}


class Converter:
    def __init__(self, path: Path) -> None:
        graph = onnx.shape_inference.infer_shapes(onnx.load(path), data_prop=True).graph
        self.nodes = list(graph.node)
        self.constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        values = (*graph.input, *graph.value_info, *graph.output)
        self.shapes = {value.name: [d.dim_value or 1 for d in value.type.tensor_type.shape.dim] for value in values}
        self.tensors: dict[str, int] = {}
        self.model = schema.ModelT(version=3, operatorCodes=[], buffers=[schema.BufferT()])
        self.graph = schema.SubGraphT(tensors=[], operators=[])
        self.graph.inputs = [self.tensor(graph.input[0].name)]
        for node in self.nodes:
            self.convert(node, {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute})
        self.graph.outputs = [self.tensor(graph.output[0].name)]
        self.model.subgraphs = [self.graph]

    def new_tensor(self, shape: Any, data: Any = None) -> int:
        tensor = schema.TensorT(shape=list(shape))
        if data is not None:
            tensor.type = schema.TensorType.INT32 if data.dtype == np.int32 else schema.TensorType.FLOAT32
            tensor.buffer = len(self.model.buffers)
            self.model.buffers.append(schema.BufferT(data=np.frombuffer(data.tobytes(), np.uint8)))
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def constant(self, values: Any, kind: Any = np.float32) -> int:
        return self.new_tensor(np.shape(values), np.asarray(values, kind))

    def tensor(self, name: str) -> int:
        if name not in self.tensors:
            shape = self.shapes[name]
            self.tensors[name] = self.new_tensor([shape[0], *shape[2:], shape[1]])
        return self.tensors[name]

    def emit(self, kind: str, inputs: list[int], output: int | None = None, options: Any = None) -> int:
        """With no `output`, it writes a new tensor like its first input."""
        code = getattr(schema.BuiltinOperator, kind)
        output = self.new_tensor(self.graph.tensors[inputs[0]].shape) if output is None else output
        operator = schema.OperatorT(len(self.model.operatorCodes), inputs, [output], builtinOptions=options)
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__[:-1])
        self.model.operatorCodes.append(schema.OperatorCodeT(min(code, 127), builtinCode=code))
        self.graph.operators.append(operator)
        return output

    def padded(self, node: Any, settings: dict[str, Any], may_pad: bool = True) -> tuple[int, int]:
        """The input of a sliding window, and TFLite's mode. XNNPACK folds a PAD into the convolution after it."""
        (_, channels, *size), windows = self.shapes[node.input[0]], np.array(self.shapes[node.output[0]][2:])
        strides, before = np.array(settings.get("strides", [1, 1])), np.array(settings.get("pads", [0] * 4)[:2])
        total = np.maximum((windows - 1) * strides + settings["kernel_shape"] - size, 0)
        if not total.any():
            return self.tensor(node.input[0]), schema.Padding.VALID
        if may_pad and (before == total // 2).all() and (windows == -(-np.array(size) // strides)).all():
            return self.tensor(node.input[0]), schema.Padding.SAME
        amounts = self.constant([[0, 0], *zip(before, np.maximum(total - before, 0), strict=True), [0, 0]], np.int32)
        larger = self.new_tensor([1, *(size + np.maximum(total, before)), channels])
        return self.emit("PAD", [self.tensor(node.input[0]), amounts], larger), schema.Padding.VALID

    def clamp(self, node: Any) -> None:
        bounds = (0, np.inf) if node.op_type == "Relu" else tuple(float(self.constants[i]) for i in node.input[1:])
        source, last = self.tensor(node.input[0]), self.graph.operators[-1]
        is_private = sum(node.input[0] in other.input for other in self.nodes) == 1
        if is_private and last.outputs == [source] and getattr(last.builtinOptions, "fusedActivationFunction", 1) == 0:
            last.builtinOptions.fusedActivationFunction = FUSED[bounds]
            self.tensors[node.output[0]] = source
        else:
            self.emit("RELU6" if bounds == (0, 6) else "RELU", [source], self.tensor(node.output[0]))

    def convert(self, node: Any, settings: dict[str, Any]) -> None:
        kind, names = node.op_type, node.input
        if kind == "Constant" or (kind == "Identity" and names[0] in self.constants):
            self.constants[node.output[0]] = (
                self.constants[names[0]] if names else numpy_helper.to_array(settings["value"])
            )
            return
        if kind in ("Relu", "Clip"):
            return self.clamp(node)
        if kind == "Pad" and not self.constants[names[1]].any():
            self.tensors[node.output[0]] = self.tensor(names[0])
            return
        if kind in ("Shape", "Slice") or (kind == "Concat" and len(self.shapes[node.output[0]]) == 1):
            return  # they work out the size of a Resize, which is known here
        x, y = self.tensor(names[0]), self.tensor(node.output[0])
        down, across = settings.get("strides", [1, 1])
        if kind == "Conv":
            x, mode = self.padded(node, settings)
            weights = self.constants[names[1]].transpose(0, 2, 3, 1)
            bias = self.constant(self.constants[names[2]] if len(names) > 2 else np.zeros(len(weights)))
            if settings.get("group", 1) == len(weights) > 1:
                options = schema.DepthwiseConv2DOptionsT(mode, across, down, 1)
                self.emit("DEPTHWISE_CONV_2D", [x, self.constant(weights.transpose(3, 1, 2, 0)), bias], y, options)
            else:
                self.emit("CONV_2D", [x, self.constant(weights), bias], y, schema.Conv2DOptionsT(mode, across, down))
        elif kind in ("MaxPool", "AveragePool"):  # zeros pad a maximum rightly only after a ReLU
            x, mode = self.padded(node, settings, may_pad=not settings.get("count_include_pad"))
            options = schema.Pool2DOptionsT(mode, across, down, *reversed(settings["kernel_shape"]))
            self.emit("MAX_POOL_2D" if kind == "MaxPool" else "AVERAGE_POOL_2D", [x], y, options)
        elif kind in ("GlobalAveragePool", "ReduceMean"):
            options = schema.ReducerOptionsT(bool(settings.get("keepdims", 1)))
            self.emit("MEAN", [x, self.constant([1, 2], np.int32)], y, options)
        elif kind in ("Add", "Mul"):
            self.emit(kind.upper(), [x, self.tensor(names[1])], y, getattr(schema, kind + "OptionsT")())
        elif kind == "BatchNormalization":
            scale, shift, mean, variance = (self.constants[name] for name in names[1:])
            factor = scale / np.sqrt(variance + settings["epsilon"])
            scaled = self.emit("MUL", [x, self.constant(factor)], None, schema.MulOptionsT())
            self.emit("ADD", [scaled, self.constant(shift - mean * factor)], y, schema.AddOptionsT())
        elif kind == "HardSigmoid":
            shifted = self.emit("ADD", [x, self.constant([3])], None, schema.AddOptionsT(FUSED[0, 6]))
            self.emit("MUL", [shifted, self.constant([1 / 6])], y, schema.MulOptionsT())
        elif kind == "Concat":
            self.emit("CONCATENATION", [self.tensor(name) for name in names], y, schema.ConcatenationOptionsT(3))
        elif kind == "Flatten":
            self.emit("RESHAPE", [x, self.constant(self.shapes[node.output[0]], np.int32)], y)
        elif kind == "Gemm":
            parameters = [self.constant(self.constants[name]) for name in names[1:]]
            self.emit("FULLY_CONNECTED", [x, *parameters], y, schema.FullyConnectedOptionsT())
        elif kind == "Resize":
            size = self.constant(self.shapes[node.output[0]][2:], np.int32)
            self.emit("RESIZE_BILINEAR", [x, size], y, schema.ResizeBilinearOptionsT(halfPixelCenters=True))
        elif kind == "LeakyRelu":
            self.emit("LEAKY_RELU", [x], y, schema.LeakyReluOptionsT(settings["alpha"]))
        else:
            self.emit(PLAIN[kind], [x], y)


def to_tflite(path: Path) -> bytes:
    """Raises a LookupError for what it does not know."""
    builder = flatbuffers.Builder()
    builder.Finish(Converter(path).model.Pack(builder), b"TFL3")
    return bytes(builder.Output())
