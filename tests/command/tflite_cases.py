"""One TFLite model that uses every operator, each in its awkward ways."""

import itertools

import numpy as np
from tflite_writer import Writer, filled, schema

SAME, VALID = 0, 1
random = np.random.default_rng(5)


def floats(*shape):
    return random.standard_normal(shape, np.float32)


def add_windows(w, x):
    for padding, activation in [(SAME, 1), (VALID, 3)]:
        window = {"padding": padding, "strideH": 2, "strideW": 1, "fusedActivationFunction": activation}
        dilated = window | {"dilationWFactor": 2}
        w.output("CONV_2D", x, floats(6, 3, 2, 4), floats(6), options="Conv2D", **dilated)
        w.output("CONV_2D", x, floats(6, 2, 2, 2), floats(6), options="Conv2D", **window)
        w.output(
            "DEPTHWISE_CONV_2D",
            x,
            floats(1, 3, 2, 8),
            floats(8),
            options="DepthwiseConv2D",
            depthMultiplier=2,
            **dilated,
        )
        for pool in ("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"):
            w.output(pool, x, options="Pool2D", filterHeight=3, filterWidth=2, **window)
    for padding, size in [(SAME, [12, 24]), (SAME, [11, 22]), (VALID, [14, 23]), (VALID, [15, 23])]:
        window = {"padding": padding, "strideH": 2, "strideW": 3, "fusedActivationFunction": 1}
        w.output("TRANSPOSE_CONV", [2, *size, 3], floats(3, 4, 2, 4), x, floats(3), options="TransposeConv", **window)
    for (name, options), (corners, centers) in itertools.product(
        [("RESIZE_BILINEAR", "ResizeBilinear"), ("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor")],
        [(False, False), (True, False), (False, True)],
    ):
        w.output(name, x, [11, 4], options=options, alignCorners=corners, halfPixelCenters=centers)
    w.output("DEPTH_TO_SPACE", x, options="DepthToSpace", blockSize=2)
    w.output("SPACE_TO_DEPTH", x, options="SpaceToDepth", blockSize=2)
    blocks = w.output("SPACE_TO_BATCH_ND", x, [2, 3], [[0, 2], [1, 0]])
    w.output("BATCH_TO_SPACE_ND", blocks, [2, 3], [[1, 0], [0, 2]])
    sequence = w.output("SPACE_TO_BATCH_ND", w.step("RESHAPE", x, [2, -1, 4]), [5], [[1, 1]])
    w.output("BATCH_TO_SPACE_ND", sequence, [5], [[0, 3]])


def add_arithmetic(w, x):
    activations = ("ELU", "HARD_SWISH", "LOGISTIC", "RELU", "RELU6", "RELU_0_TO_1", "RELU_N1_TO_1", "TANH")
    functions = ("ABS", "CEIL", "COS", "EXP", "FLOOR", "NEG", "SIGN", "SIN", "SQUARE", "LOG_SOFTMAX", "ZEROS_LIKE")
    for name in activations + functions:
        w.output(name, x)
    positive, row = w.step("EXP", x), w.input(floats(4))
    for name in ("LOG", "SQRT", "RSQRT"):
        w.output(name, positive)
    w.output("POW", positive, row)
    w.output("ROUND", w.input(np.float32([-2.5, -1.5, -0.6, 0.4, 0.5, 1.5, 2.5, 2.6])))
    w.output("LEAKY_RELU", x, options="LeakyRelu", alpha=0.3)
    for approximate in (False, True):
        w.output("GELU", x, options="Gelu", approximate=approximate)
    for name in ("Add", "Sub", "Mul", "Div"):
        w.output(name.upper(), x, row, options=name, fusedActivationFunction=2)
    for name in ("MAXIMUM", "MINIMUM", "PRELU", "SQUARED_DIFFERENCE"):
        w.output(name, x, row)
    for name in ("FLOOR_DIV", "FLOOR_MOD"):
        w.output(name, x, np.float32([2, -2, 0.5, -0.25]))
        w.output(name, [7, -7, 7, -7, 6], [2, 2, -2, -2, -3], dtype=np.int32)
    w.output("ADD_N", x, positive, x)
    w.output("SOFTMAX", x, options="Softmax", beta=0.7)
    w.output("L2_NORMALIZATION", x, options="L2Norm")
    lrn = {"radius": 1, "bias": 2.0, "alpha": 0.3, "beta": 0.6}
    w.output("LOCAL_RESPONSE_NORMALIZATION", x, options="LocalResponseNormalization", **lrn)
    w.output("FULLY_CONNECTED", x, floats(5, 32), floats(5), options="FullyConnected", fusedActivationFunction=1)
    w.output("FULLY_CONNECTED", x, floats(5, 4), None, options="FullyConnected", keepNumDims=True)
    w.output("BATCH_MATMUL", x, x, options="BatchMatMul", adjY=True)
    w.output("BATCH_MATMUL", x, floats(8, 3), options="BatchMatMul", adjX=True)
    for name, keep in itertools.product(("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"), (False, True)):
        w.output(name, x, [1, -1, 3], options="Reducer", keepDims=keep)
    w.output("ARG_MAX", x, np.int32(-1), options="ArgMax", outputType=4, dtype=np.int64)
    w.output("ARG_MIN", x, np.int32(1), options="ArgMin", outputType=4, dtype=np.int64)


def add_logic(w, x):
    whole, other = w.step("FLOOR", x), np.float32([0, 1, -1, 0])
    relations = ("LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL", "EQUAL", "NOT_EQUAL")
    truths = [w.step(name, whole, other, dtype=bool) for name in relations]
    truths += [w.step(name, truths[1], truths[3], dtype=bool) for name in ("LOGICAL_AND", "LOGICAL_OR")]
    truths.append(w.step("LOGICAL_NOT", truths[0], dtype=bool))
    for truth in truths:
        w.output("SELECT_V2", truth, x, other)
    w.output("SELECT", np.array([False, True]), x, whole)
    for name in ("REDUCE_ANY", "REDUCE_ALL"):
        w.output("SELECT_V2", w.step(name, truths[1], [1], options="Reducer", dtype=bool), np.float32(3), other)
    w.output("CAST", x, dtype=np.int32)


def add_movement(w, x):
    w.output("RESHAPE", x, options="Reshape", newShape=[-1, 6])
    w.output("TRANSPOSE", x, [0, 3, 1, 2])
    w.output("SQUEEZE", w.output("EXPAND_DIMS", x, np.int32(-2)), options="Squeeze", squeezeDims=[-2])
    w.output("TILE", x, [1, 2, 1, 3])
    w.output("BROADCAST_TO", x, [3, 2, 6, 8, 4])
    w.output("REVERSE_V2", x, [2])
    w.output("CONCATENATION", x, floats(2, 6, 1, 4), options="Concatenation", axis=-2)
    w.output("PACK", x, floats(2, 6, 8, 4), options="Pack", valuesCount=2, axis=-1)
    w.output("UNPACK", x, options="Unpack", num=4, axis=3, count=4)
    _, positions = w.output("TOPK_V2", x, np.int32(2), count=2)
    w.graph.tensors[positions].type = schema.TensorType.INT32
    w.output("SPLIT", np.int32(1), x, options="Split", numSplits=3, count=3)
    w.output("SPLIT_V", x, [1, -1, 2], np.int32(2), options="SplitV", numSplits=3, count=3)
    w.output("SLICE", x, [1, 2, 0, 1], [1, -1, 3, 2])
    for starts, ends, steps, masks in [
        ([0, -2, 1, 0], [0, 0, -1, 9], [1, -1, 3, 2], {"beginMask": 1, "endMask": 3}),
        ([0, 0, -1], [0, 0, 0], [1, 1, 1], {"ellipsisMask": 1, "newAxisMask": 2, "shrinkAxisMask": 4}),
        ([1, 2], [2, 5], [1, 1], {"shrinkAxisMask": 1}),
    ]:
        w.output("STRIDED_SLICE", x, starts, ends, steps, options="StridedSlice", **masks)
    w.output("GATHER", x, [[5, 0], [2, 2]], options="Gather", axis=1)
    w.output("GATHER_ND", x, [[1, 5], [0, 2], [1, 0]])
    pads = [[0, 0], [2, 1], [0, 3], [1, 0]]
    w.output("PAD", x, pads)
    w.output("PADV2", x, pads, np.float32(7))
    for mode in (0, 1):
        w.output("MIRROR_PAD", x, pads, options="MirrorPad", mode=mode)


def add_shape_arithmetic(w, x):
    integer = {"dtype": np.int32}
    shape = w.output("SHAPE", x, options="Shape", outType=2, **integer)
    batch = w.step("STRIDED_SLICE", shape, [0], [1], [1], options="StridedSlice", shrinkAxisMask=1, **integer)
    rest = w.step("REDUCE_PROD", w.step("SLICE", shape, [1], [3], **integer), [0], options="Reducer", **integer)
    w.output("RESHAPE", x, w.step("PACK", batch, rest, options="Pack", valuesCount=2, **integer))
    w.output("FILL", w.step("BROADCAST_ARGS", shape, [3, 1, 1, 1, 1], **integer), np.float32(2))
    w.output("RANGE", batch, w.step("RANK", x, **integer), np.int32(1), **integer)


def sparse(w, dense):
    """Rows list their blocks of four columns."""
    blocks = dense.reshape(len(dense), -1, 4)
    kept = blocks.any(2)
    segments = filled("Uint16Vector", values=[0, *np.cumsum(kept.sum(1))])
    positions = filled("Uint8Vector", values=list(np.nonzero(kept)[1]))
    listed = {"arraySegmentsType": 2, "arraySegments": segments, "arrayIndicesType": 3, "arrayIndices": positions}
    levels = [{"denseSize": len(dense)}, {"format": 1, **listed}, {"denseSize": 4}]
    metadata = [filled("DimensionMetadata", **level) for level in levels]
    sparsity = filled("SparsityParameters", traversalOrder=[0, 1, 2], blockMap=[1], dimMetadata=metadata)
    return w.constant(blocks[kept], dense.shape, sparsity=sparsity)


def add_stored_forms(w, x):
    matrix = floats(5, 32) * np.repeat(random.random((5, 8)) < 0.4, 4, 1)
    by_row = filled("QuantizationParameters", scale=[0.1, 0.2, 0.3, 0.4, 0.5], zeroPoint=[0] * 5)
    shifted = filled("QuantizationParameters", scale=[0.02], zeroPoint=[100])
    for weights in [
        w.step("DEQUANTIZE", matrix.astype(np.float16)),
        w.step("DEQUANTIZE", w.constant(random.integers(-127, 128, (5, 32), np.int8), quantization=by_row)),
        w.step("DEQUANTIZE", w.constant(random.integers(0, 256, (5, 32), np.uint8), quantization=shifted)),
        w.step("DENSIFY", sparse(w, matrix)),
        w.step("DEQUANTIZE", w.step("DENSIFY", sparse(w, matrix.astype(np.float16)), dtype=np.float16)),
    ]:
        w.output("FULLY_CONNECTED", x, weights, None, options="FullyConnected")
    codes = w.step("QUANTIZE", x, dtype=np.uint8)
    w.graph.tensors[codes].quantization = shifted
    w.output("DEQUANTIZE", codes)


def every_operator():
    w = Writer()
    x = w.input(2 * floats(2, 6, 8, 4))
    for add in (add_windows, add_arithmetic, add_logic, add_movement, add_shape_arithmetic, add_stored_forms):
        add(w, x)
    return w
