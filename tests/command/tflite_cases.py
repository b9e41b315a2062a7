"""One TFLite model that uses every operator, each in its awkward ways."""

import itertools

import numpy as np
from tflite_writer import Writer, filled, schema

SAME, VALID = 0, 1
TANH = 4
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


def add_indexing(w, x):
    picks = np.int32([[[1, 0], [3, 3]], [[2, 0], [1, 3]]])
    w.output("GATHER", x, picks, options="Gather", axis=3, batchDims=1)
    w.output("GATHER", x, picks[:, 0], options="Gather", axis=1, batchDims=-1)
    w.output("EMBEDDING_LOOKUP", [1, 0, 1], x)
    w.output("SCATTER_ND", np.int32([[2], [0]]), x, [3, 6, 8, 4])
    w.output("DYNAMIC_UPDATE_SLICE", x, floats(1, 2, 3, 4), [1, 9, -2, 0])
    for exclusive, reverse in [(False, False), (True, True)]:
        w.output("CUMSUM", x, np.int32(-2), options="Cumsum", exclusive=exclusive, reverse=reverse)
    scalar = w.step("MEAN", x, [0, 1, 2, 3], options="Reducer")
    w.output("ONE_HOT", picks - 1, np.int32(3), scalar, np.float32(-1), options="OneHot", axis=1)
    w.output("REVERSE_SEQUENCE", x, [3, 8], options="ReverseSequence", seqDim=2, batchDim=0)
    w.output("WHERE", w.step("GREATER", x, np.float32(3), dtype=bool), dtype=np.int64)
    whole = w.step("RESHAPE", w.step("ROUND", w.step("ABS", x)), [-1])
    w.output("UNIQUE", whole, options="Unique", idxOutType=schema.TensorType.INT32, dtype=[np.float32, np.int32])


def add_signals(w, x):
    w.output("ATAN2", x, w.step("COS", x))
    spectrum = w.step("RFFT2D", x, [4, 8], dtype=np.complex64)
    for part in ["REAL", "IMAG", "COMPLEX_ABS"]:
        w.output(part, w.step("RESHAPE", spectrum, [-1, 5], dtype=np.complex64))
    volume = w.step("RESHAPE", x, [1, 4, 6, 8, 2])
    for padding, size in [(SAME, [1, 7, 6, 16, 3]), (VALID, [1, 10, 7, 17, 3])]:
        window = {"options": "Conv3D", "padding": padding, "strideD": 2, "strideH": 1, "strideW": 2}
        w.output("CONV_3D", volume, floats(3, 2, 3, 2, 5), floats(5), dilationHFactor=2, **window)
        w.output("CONV_3D_TRANSPOSE", size, floats(3, 2, 3, 3, 2), volume, floats(3), **window)


def add_detection(w, _):
    corners = random.random((30, 2), np.float32)
    boxes, scores = w.input(np.hstack([corners, corners + 0.4])), w.input(random.random(30, np.float32))
    settings = [np.int32(20), np.float32(0.4), np.float32(0.3)]
    w.output("NON_MAX_SUPPRESSION_V4", boxes, scores, *settings, dtype=[np.int32] * 2)
    w.output(
        "NON_MAX_SUPPRESSION_V5", boxes, scores, *settings, np.float32(0.5), dtype=[np.int32, np.float32, np.int32]
    )
    post_process(w)


def post_process(w, **settings):
    options = {"max_detections": 12, "max_classes_per_detection": 1, "num_classes": 3, "nms_score_threshold": 0.5}
    options |= {"nms_iou_threshold": 0.3, "y_scale": 10.0, "x_scale": 8.0, "h_scale": 5.0, "w_scale": 4.0}
    anchors = np.hstack([random.random((60, 2), np.float32), np.full((60, 2), 0.3, np.float32)])
    inputs = w.input(floats(1, 60, 4)), w.input(random.random((1, 60, 4), np.float32)), anchors
    w.output("TFLite_Detection_PostProcess", *inputs, count=4, custom=options | settings)


def state(w, *shape, dtype=np.float32, **fields):
    return w.tensor("state", dtype, shape, isVariable=True, **fields)


def lstm_weights(variant, units=5):
    """The 17 inputs of one direction."""
    width, first = 3 if "projection" in variant else units, 1 if "coupled" in variant else 0

    def gates(count, *shape):
        return [None] * first + [floats(*shape) / 2 for _ in range(count - first)]

    peepholes = gates(3, units) if "peepholes" in variant else [None] * 3
    projection = [floats(width, units), floats(width)] if "projection" in variant else [None] * 2
    return gates(4, units, 4) + gates(4, units, width) + peepholes + gates(4, units) + projection, gates(4, units)


def lstm(w, variant):
    weights, norms = lstm_weights(variant)
    x = w.input(floats(*((6, 2, 4) if "time_major" in variant else (2, 6, 4))))
    states = state(w, 2, weights[5].shape[1]), state(w, 2, 5)
    settings = {"fusedActivationFunction": TANH, "cellClip": 0.9, "projClip": 0.7, "timeMajor": "time_major" in variant}
    norms = norms if "normalized" in variant else [None] * 4
    w.output(
        "UNIDIRECTIONAL_SEQUENCE_LSTM", x, *weights, *states, *norms, options="UnidirectionalSequenceLSTM", **settings
    )


def integer_lstm(w, cell_bits, units=19):
    def scaled(scale, zero=0):
        return {"quantization": filled("QuantizationParameters", scale=[scale], zeroPoint=[zero])}

    def codes(*shape):
        return random.integers(-127, 128, shape, np.int8)

    x = w.input(codes(3, 40, 7), **scaled(0.02, -9))
    weights = [w.constant(codes(units, n), **scaled(random.uniform(0.003, 0.01))) for n in [7] * 4 + [units] * 4]
    biases = [w.constant(random.integers(-9000, 9000, units, np.int32), **scaled(1e-4)) for _ in range(4)]
    result = scaled(0.0071, 5)
    states = state(w, 3, units, dtype=np.int8, **result), state(w, 3, units, dtype=np.int16, **scaled(2.0**-cell_bits))
    inputs = [x, *weights, *[None] * 3, *biases, None, None, *states, *[None] * 4]
    settings = {"options": "UnidirectionalSequenceLSTM", "fusedActivationFunction": TANH, "cellClip": 10.0}
    y = w.output("UNIDIRECTIONAL_SEQUENCE_LSTM", *inputs, dtype=np.int8, **settings)
    w.graph.tensors[y].quantization = result["quantization"]
    unused = [w.tensor("gate", np.float32, [0]) for _ in range(4)]
    w.graph.operators[-1].intermediates = [*unused, w.tensor("hidden", np.int8, [0], **result)]


def add_recurrences(w, _):
    lstm(w, [])
    sequence, step, tanh = w.input(floats(2, 6, 4)), w.input(floats(2, 4)), {"fusedActivationFunction": TANH}
    w.output("LSTM", step, *lstm_weights([])[0], state(w, 2, 5), state(w, 2, 5), options="LSTM", **tanh)
    # LiteRT reads past a state if it merges the outputs of a batch-major sequence.
    for merges, batch in (True, 6), (False, 2):
        both = [*lstm_weights([])[0], *lstm_weights([])[0], *(state(w, batch, 5) for _ in range(4)), *[None] * 9]
        settings = {"options": "BidirectionalSequenceLSTM", "mergeOutputs": merges, "timeMajor": merges}
        w.output("BIDIRECTIONAL_SEQUENCE_LSTM", sequence, *both, count=1 if merges else 2, **settings, **tanh)

    def cell():
        return [floats(5, 4), floats(5, 5) / 2, floats(5), state(w, 2, 5)]

    w.output("RNN", step, *cell(), options="RNN", fusedActivationFunction=1)
    w.output("UNIDIRECTIONAL_SEQUENCE_RNN", sequence, *cell(), options="SequenceRNN", **tanh)
    both = [*cell(), *cell(), None, None, None]
    w.output("BIDIRECTIONAL_SEQUENCE_RNN", sequence, *both, options="BidirectionalSequenceRNN", count=2, **tanh)
    w.output("SVDF", step, floats(6, 4), floats(6, 5), floats(3), state(w, 2, 30), options="SVDF", rank=2)


def control_flow(w, sign):
    """Doubles x until it is large. Each turn adds it to a variable if its sum is positive, or else squares that."""

    def handle(writer):
        return writer.step("VAR_HANDLE", options="VarHandle", sharedName="total", container="", dtype="RESOURCE")

    def read(writer):
        return writer.step("READ_VARIABLE", handle(writer), shape=[3])

    def compared(writer, x, bound):
        total = writer.step("SUM", x, [0], options="Reducer", keepDims=True)
        return writer.step("GREATER", total, np.float32([bound]), dtype=bool)

    start, condition, body, yes, no = (w.subgraph() for _ in range(5))
    start.step("ASSIGN_VARIABLE", handle(start), start.step("NEG", np.float32([0.5, 1, -0.25])), count=0)
    for branch in (yes, no):
        x = branch.parameter(np.float32, [3])
        value = branch.step("ADD", read(branch), x) if branch is yes else branch.step("SQUARE", read(branch))
        branch.step("ASSIGN_VARIABLE", handle(branch), value, count=0)
        branch.output("ADD", x, x)
    x, _ = condition.parameter(np.float32, [3]), condition.parameter(np.float32, [3])
    condition.output("LOGICAL_NOT", compared(condition, condition.step("ABS", x), 40), dtype=bool)
    x, factor = body.parameter(np.float32, [3]), body.parameter(np.float32, [3])
    sides = {"options": "If", "thenSubgraphIndex": yes.number, "elseSubgraphIndex": no.number}
    body.output("MUL", body.step("IF", compared(body, x, 0), x, **sides), factor)
    body.graph.outputs.append(factor)

    x = w.input(sign * np.float32([1, 2, 0.5]))
    w.step("CALL_ONCE", options="CallOnce", initSubgraphIndex=start.number, count=0)
    parts = {"options": "While", "condSubgraphIndex": condition.number, "bodySubgraphIndex": body.number}
    w.graph.outputs.append(w.step("WHILE", x, np.float32([1, 0.9, 1.1]), count=2, **parts)[0])
    w.output("NEG", read(w))


def running_total(w):
    """Adds its input to a variable, and gives that."""

    def handle(writer):
        return writer.step("VAR_HANDLE", options="VarHandle", sharedName="total", container="", dtype="RESOURCE")

    start = w.subgraph()
    start.step("ASSIGN_VARIABLE", handle(start), np.float32([0]), count=0)
    x = w.input(np.float32([1]))
    w.step("CALL_ONCE", options="CallOnce", initSubgraphIndex=start.number, count=0)
    total = w.output("ADD", x, w.step("READ_VARIABLE", handle(w), shape=[1]))
    w.step("ASSIGN_VARIABLE", handle(w), total, count=0)


def every_operator():
    w = Writer()
    x = w.input(2 * floats(2, 6, 8, 4))
    for add in (add_windows, add_arithmetic, add_logic, add_movement, add_shape_arithmetic, add_stored_forms):
        add(w, x)
    for add in (add_indexing, add_signals, add_detection, add_recurrences):
        add(w, x)
    control_flow(w, 1)
    return w
