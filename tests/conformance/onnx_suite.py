#!/usr/bin/env python3
"""Run ONNX's own operator tests: a core set or, with --wide, all numeric inference."""

import re
import sys
from pathlib import Path

import onnx
import runner
from onnx import TensorProto, numpy_helper

NAMES = """
Conv ConvTranspose Gemm MatMul MaxPool AveragePool GlobalAveragePool GlobalMaxPool Resize Upsample
BatchNormalization InstanceNormalization LayerNormalization LRN
Relu LeakyRelu PRelu Clip Sigmoid HardSigmoid HardSwish Tanh Elu Gelu Mish Softplus Erf Softmax LogSoftmax
Add Sub Mul Div Pow Sqrt Exp Log Neg Abs Reciprocal Floor Ceil Min Max Sum
Concat Split Slice Pad Reshape Flatten Squeeze Unsqueeze Transpose Identity Dropout DepthToSpace SpaceToDepth
Constant ConstantOfShape Shape Gather Cast Expand Tile Range ReduceMean ReduceSum ReduceMax ArgMax
"""
OPERATORS = set(NAMES.split())
TYPES = {TensorProto.FLOAT, TensorProto.INT32, TensorProto.INT64}
WINDOWED = {"Conv", "ConvTranspose", "MaxPool", "AveragePool"}

# What --wide leaves out: training, chance, text, containers, classical machine learning, and exotic numbers.
OUTSIDE = re.compile(
    r"Loss|Random|Bernoulli|Multinomial|String|Regex|TfIdf|Sequence(?<!ReverseSequence)|Optional|ImageDecoder|BitCast"
    r"|^Det$"
)
WIDE_TYPES = TYPES | {
    TensorProto.DOUBLE,
    TensorProto.FLOAT16,
    TensorProto.BOOL,
    TensorProto.INT8,
    TensorProto.UINT8,
    TensorProto.INT16,
    TensorProto.UINT16,
}
# Their data disagrees with the specification's text, and with ONNX Runtime.
DISPUTED = re.compile(
    r"resize_downsample_scales_(linear|cubic)_align_corners|qlinearmatmul_.D_int8|maxunpool_export_with_output_shape"
)
# The Scan of opset 8 has a batch, which the next opset dropped. Tenon refuses it.
REFUSED = {"test_scan_sum"}


def all_nodes(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from all_nodes(attribute.g)


def in_wide_scope(name, graph):
    return (
        "training" not in name
        and all(v.type.tensor_type.elem_type in WIDE_TYPES for v in [*graph.input, *graph.output])
        and not any(node.domain or OUTSIDE.search(node.op_type) for node in all_nodes(graph))
    )


def in_scope(graph):
    """Inference on float32 and integer tensors, with windows of one or two dimensions."""
    if any(v.type.tensor_type.elem_type not in TYPES for v in [*graph.input, *graph.output]):
        return False
    for node in graph.node:
        if node.op_type not in OPERATORS:
            return False
        if node.op_type != "Split" and len(node.output) > 1:  # indices, masks, training statistics
            return False
        if node.op_type in WINDOWED and len(graph.input[0].type.tensor_type.shape.dim) > 4:
            return False
    return True


def tensors(folder, prefix):
    count = len(list(folder.glob(f"{prefix}_*.pb")))
    return [numpy_helper.to_array(onnx.load_tensor(folder / f"{prefix}_{i}.pb")) for i in range(count)]


def cases(root, only, wide):
    for path in sorted(root.glob("*/*/model.onnx")):
        graph = onnx.load(path).graph
        name = path.parent.name
        if name in REFUSED or DISPUTED.search(name):
            continue
        if only in name and (in_wide_scope(name, graph) if wide else in_scope(graph)):
            weights = {t.name for t in graph.initializer}
            names = [v.name for v in graph.input if v.name not in weights]
            data = path.parent / "test_data_set_0"
            yield name, path, dict(zip(names, tensors(data, "input"), strict=True)), tensors(data, "output")


if __name__ == "__main__":
    parser = runner.arguments(__doc__)
    parser.add_argument("--data", type=Path, default=Path(onnx.__file__).parent / "backend/test/data")
    parser.add_argument("--only", default="", help="run the tests whose name contains this")
    parser.add_argument("--wide", action="store_true")
    args = parser.parse_args()
    sys.exit(runner.check(args, cases(args.data, args.only, args.wide)))
