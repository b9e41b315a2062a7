#!/usr/bin/env python3
"""Run random convolutions, poolings, resizes and GEMMs with awkward sizes through `tenon run`.

A case counts only where ONNX Runtime and ONNX's reference evaluator agree on its answer.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import runner
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

CHANNELS = [1, 2, 3, 5, 8, 15, 16, 17, 33, 64, 70]


def pick(rng, options):
    return options[rng.integers(len(options))]


def pair(rng, options):
    first = pick(rng, options)
    return [first, first if rng.random() < 0.7 else pick(rng, options)]


def normal(rng, *shape):
    return rng.standard_normal(shape).astype(np.float32)


def image(rng, channels, largest):
    return normal(rng, pick(rng, [1, 1, 2]), channels, *rng.integers(1, largest, 2))


def padding(rng, kernel):
    if rng.random() < 0.25:
        return {"auto_pad": pick(rng, ["SAME_UPPER", "SAME_LOWER", "VALID"])}
    return {"pads": [int(rng.integers(k)) for k in kernel * 2]}


def conv(rng):
    kernel = pair(rng, [1, 1, 2, 3, 3, 3, 5, 7])
    group, inputs, outputs = pick(
        rng,
        [
            (1, pick(rng, CHANNELS), pick(rng, CHANNELS)),
            (1, pick(rng, CHANNELS), pick(rng, CHANNELS)),
            (pick(rng, CHANNELS), 1, pick(rng, [1, 1, 2])),
            (pick(rng, [2, 3]), pick(rng, CHANNELS[:7]), pick(rng, CHANNELS[:7])),
        ],
    )
    weights = {"w": normal(rng, group * outputs, inputs, *kernel), "b": normal(rng, group * outputs)}
    return (
        "Conv",
        image(rng, group * inputs, 36),
        weights,
        dict(
            group=group, strides=pair(rng, [1, 1, 1, 2, 3]), dilations=pair(rng, [1, 1, 1, 2]), **padding(rng, kernel)
        ),
    )


def common_conv(rng):
    """The shapes that get kernels of their own: 3x3, 1x1 and depthwise."""
    side, inputs, outputs = pick(rng, [1, 3, 3, 3, 5]), pick(rng, CHANNELS[4:]), pick(rng, CHANNELS[4:])
    group = inputs if side > 1 and rng.random() < 0.4 else 1
    outputs = inputs if group > 1 else outputs
    weights = {"w": normal(rng, outputs, inputs // group, side, side), "b": normal(rng, outputs)}
    return (
        "Conv",
        image(rng, inputs, 60),
        weights,
        dict(group=group, strides=[pick(rng, [1, 1, 2])] * 2, pads=[pick(rng, [0, side // 2, side // 2])] * 4),
    )


def conv_transpose(rng):
    kernel, strides, inputs = pair(rng, [2, 3, 4]), pair(rng, [1, 2, 2, 3]), pick(rng, CHANNELS[:6])
    weights = {"w": normal(rng, inputs, pick(rng, CHANNELS[:6]), *kernel)}
    return (
        "ConvTranspose",
        image(rng, inputs, 8),
        weights,
        dict(strides=strides, output_padding=[int(rng.integers(s)) for s in strides], **padding(rng, kernel)),
    )


def pool(rng):
    op, kernel = pick(rng, ["MaxPool", "AveragePool"]), pair(rng, [1, 2, 2, 3, 3, 4, 5])
    extra = {"count_include_pad": pick(rng, [0, 1])} if op == "AveragePool" else {}
    return (
        op,
        image(rng, pick(rng, CHANNELS[:8]), 20) - 1,
        {},
        dict(
            kernel_shape=kernel,
            strides=pair(rng, [1, 2, 2, 3, 4]),
            ceil_mode=pick(rng, [0, 1]),
            **padding(rng, kernel),
            **extra,
        ),
    )


def resize(rng):
    x, mode = image(rng, pick(rng, [1, 3, 5]), 12), pick(rng, ["nearest", "linear", "linear", "cubic"])
    attributes = dict(
        mode=mode,
        coordinate_transformation_mode=pick(rng, ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]),
    )
    if mode == "nearest":
        attributes["nearest_mode"] = pick(rng, ["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"])
    else:
        attributes["antialias"] = pick(rng, [0, 0, 1])
    # Ratios that are exact in binary: with others, a nearest tie depends on rounding.
    if mode == "nearest" or rng.random() < 0.5:
        scales = np.float32([1, 1, *pair(rng, [0.25, 0.5, 2, 4] + [0.75, 1.5] * (mode != "nearest"))])
        if mode == "nearest" and attributes["coordinate_transformation_mode"] == "align_corners":
            attributes["coordinate_transformation_mode"] = "asymmetric"
        return "Resize", x, {"": None, "scales": scales}, attributes
    sizes = np.int64([*x.shape[:2], *rng.integers(1, 18, 2)])
    return "Resize", x, {"": None, " ": None, "sizes": sizes}, attributes


def gemm(rng):
    m, n, k = (pick(rng, [1, 2, 7, 16, 31, 65, 130, 257, 600]) for _ in range(3))
    ta, tb = pick(rng, [0, 1]), pick(rng, [0, 1])
    weights = {
        "b": normal(rng, *((n, k) if tb else (k, n))),
        "c": normal(rng, *pick(rng, [(n,), (m, 1), (m, n), (1,)])),
    }
    return (
        "Gemm",
        normal(rng, *((k, m) if ta else (m, k))),
        weights,
        dict(transA=ta, transB=tb, alpha=pick(rng, [1.0, -0.5]), beta=pick(rng, [1.0, 0.0, 2.0])),
    )


def build(op, x, weights, attributes):
    node = helper.make_node(op, ["x", *(name.strip() for name in weights)], ["y"], **attributes)
    graph = helper.make_graph(
        [node],
        op,
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, x.shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(array, name) for name, array in weights.items() if array is not None],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9)


def agreed_answer(model, x):
    try:
        second = [np.asarray(y, np.float32) for y in ReferenceEvaluator(model).run(None, {"x": x})]
        if not second[0].size:  # ONNX Runtime divides by zero on some of these
            return None
        first = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})
    except Exception:  # the draw is not a valid operation, or an oracle lacks it
        return None
    usable = first[0].size and np.abs(first[0]).max() < 1e30 and not runner.mismatch(first, second, 2e-5)
    return first if usable else None


def cases(seed, count, folder):
    makers = [conv, conv, common_conv, common_conv, conv_transpose, pool, pool, resize, resize, gemm]
    rng, made = np.random.default_rng(seed), 0
    while made < count:
        op, x, weights, attributes = makers[made % len(makers)](rng)
        model = build(op, x, weights, attributes)
        if want := agreed_answer(model, x):
            path = folder / f"{made}.onnx"
            onnx.save(model, path)
            yield f"{made} {op} x{x.shape} {attributes}", path, {"x": x}, want
            made += 1


if __name__ == "__main__":
    parser = runner.arguments(__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--keep", type=Path, help="an existing folder to leave the models in")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    onnxruntime.set_default_logger_severity(4)
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(runner.check(args, cases(args.seed, args.count, args.keep or Path(scratch))))
