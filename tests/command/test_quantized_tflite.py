"""Quantised TFLite models beside LiteRT, whose own two sets of kernels show how much agreement there can be."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from conftest import assert_close
from PIL import Image
from tflite_writer import Writer, filled, run_litert, schema

CLASSIFIERS = ["mobilenet_v1_0.25_128_quant", "pretrainedResnet_quant", "tf2_mobilenet_v2_1.0_224_ptq"]
DEEPLAB = "deeplabv3_mnv2_dm05_pascal_quant"


def run_on_photo(path, photo, kernels=OpResolverType.AUTO, **options):
    """The interpreter after the run, its input and its output."""
    peer = Interpreter(str(path), experimental_op_resolver_type=kernels, **options)
    peer.allocate_tensors()
    (port,) = peer.get_input_details()
    pixels = np.asarray(Image.open(photo).convert("RGB").resize(port["shape"][1:3]), int)[None]
    inputs = {port["name"]: (pixels + np.iinfo(port["dtype"]).min).astype(port["dtype"])}
    peer.set_tensor(port["index"], inputs[port["name"]])
    peer.invoke()
    return peer, inputs, peer.get_tensor(peer.get_output_details()[0]["index"])


def steps_apart(a, b):
    assert (a.shape, a.dtype) == (b.shape, b.dtype)
    return np.abs(a.astype(int) - b).max()


@pytest.mark.parametrize("name", [*CLASSIFIERS, DEEPLAB])
def test_each_operator_is_within_one_step(tenon, models, tmp_path, name):
    """Each is cut loose from the rest, and given the inputs that it had in LiteRT."""
    path = models / f"tflite/{name}.tflite"
    peer, _, _ = run_on_photo(
        path, models / "photos/pets.jpg", OpResolverType.BUILTIN_REF, experimental_preserve_all_tensors=True
    )
    w = Writer()
    w.model = schema.ModelT.InitFromPackedBuf(path.read_bytes())
    w.graph = w.model.subgraphs[0]
    computed = {*w.graph.inputs, *(output for step in w.graph.operators for output in step.outputs)}
    w.graph.inputs, w.graph.outputs = [], [step.outputs[0] for step in w.graph.operators]
    for step in w.graph.operators:
        step.inputs = [
            w.input(peer.get_tensor(int(x)), quantization=w.graph.tensors[x].quantization) if x in computed else x
            for x in step.inputs
        ]
    outputs = tenon.run(w.save(tmp_path / "apart.tflite"), w.inputs)
    for position, actual in zip(w.graph.outputs, outputs, strict=True):
        assert steps_apart(actual, peer.get_tensor(int(position))) <= (actual.dtype != np.int64), w.name(position)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_classifiers_give_litert_s_top_class(tenon, models, name):
    path = models / f"tflite/{name}.tflite"
    for photo in sorted((models / "photos").iterdir()):
        _, inputs, fast = run_on_photo(path, photo)
        _, _, plain = run_on_photo(path, photo, OpResolverType.BUILTIN_REF)
        (scores,) = tenon.run(path, inputs)
        assert scores.argmax() in {fast.argmax(), plain.argmax()}, photo
    assert "100% of its MACs are on 8-bit integers" in tenon.last.stderr


def test_deeplab_agrees_as_well_as_litert_does_with_itself(tenon, models):
    path, photo = models / f"tflite/{DEEPLAB}.tflite", models / "photos/pets.jpg"
    _, inputs, fast = run_on_photo(path, photo)
    _, _, plain = run_on_photo(path, photo, OpResolverType.BUILTIN_REF)
    (mask,) = tenon.run(path, inputs)
    assert len(np.unique(mask)) > 1
    assert max((mask != fast).sum(), (mask != plain).sum()) <= 1.5 * (fast != plain).sum()


def test_every_instruction_set_and_the_reference_give_the_same_bits(tenon, models, tmp_path):
    path = models / f"tflite/{CLASSIFIERS[0]}.tflite"
    _, inputs, _ = run_on_photo(path, models / "photos/owl.jpg")
    logits = ("--output", "MobilenetV1/Logits/SpatialSqueeze")  # the softmax after them is in float
    (expected,) = tenon.run(path, inputs, *logits, "--device", "reference")
    for threads in (1, 3):
        assert np.array_equal(tenon.run(path, inputs, *logits, "--threads", threads)[0], expected)


def test_a_gpu_gives_the_same_bits(tenon, models, gpu):
    path = models / f"tflite/{CLASSIFIERS[0]}.tflite"
    _, inputs, _ = run_on_photo(path, models / "photos/parrot.jpg")
    logits, flags = ("--output", "MobilenetV1/Logits/SpatialSqueeze"), ("--device", gpu, "--tuning-seconds", 0)
    assert np.array_equal(tenon.run(path, inputs, *logits, *flags)[0], tenon.run(path, inputs, *logits)[0])
    assert "100% of its MACs are on 8-bit" in tenon("bench", path, "--profile", "--seconds", 0.05, *flags).stdout


def test_classify_takes_and_gives_codes(tenon, models):
    for name in CLASSIFIERS[::2]:
        labels = ("--labels", models / "labels/imagenet_labels.txt")
        for levels in [(), ("--mean", 0.5, "--std", 0.5)]:
            best = tenon.json(
                "classify", models / f"tflite/{name}.tflite", models / "photos/parrot.jpg", *labels, *levels
            )
            assert best["classes"][0]["label"] == "macaw"
            assert 0.5 < best["classes"][0]["score"] <= 1


def test_the_operators_that_the_trained_models_lack(tenon, tmp_path):
    random, w = np.random.default_rng(0), Writer()

    def scaled(scale, zero):
        return filled("QuantizationParameters", scale=[scale], zeroPoint=[zero])

    def codes(*shape):
        return random.integers(-127, 128, shape, np.int8)

    def add(type_name, *inputs, scale=0.05, zero=-9, **fields):
        w.graph.tensors[w.output(type_name, *inputs, dtype=np.int8, **fields)].quantization = scaled(scale, zero)
        return w.graph.outputs[-1]

    def weights(*shape):
        return w.constant(codes(*shape), quantization=scaled(0.002, 0))

    def bias(count):
        return w.constant(random.integers(-999, 999, count, np.int32), quantization=scaled(0.05 * 0.002, 0))

    x, gate = (w.input(codes(*shape), quantization=scaled(0.05, -9)) for shape in ((1, 6, 7, 20), (1, 1, 1, 20)))
    strides = {"strideH": 1, "strideW": 1}
    add("MUL", x, gate, options="Mul", scale=0.3)
    add("SUB", x, gate, options="Sub", scale=0.09, zero=20, fusedActivationFunction=1)
    add("ADD", x, w.constant(codes(20), quantization=scaled(0.01, 3)), options="Add")
    add("HARD_SWISH", x, scale=0.03, zero=-110)
    add("LOGISTIC", x, scale=1 / 256, zero=-128)
    add("LEAKY_RELU", x, options="LeakyRelu", alpha=0.1)
    add("MAX_POOL_2D", x, options="Pool2D", filterHeight=3, filterWidth=3, **strides)
    add("AVERAGE_POOL_2D", x, options="Pool2D", filterHeight=3, filterWidth=2, **strides)
    add("RESIZE_NEAREST_NEIGHBOR", x, [12, 14], options="ResizeNearestNeighbor")
    add("CONCATENATION", x, add("TRANSPOSE", x, [0, 1, 2, 3]), options="Concatenation", axis=3)
    padded = add("PAD", x, [[0, 0], [1, 2], [2, 0], [0, 0]])
    add("CONV_2D", padded, weights(5, 3, 3, 20), bias(5), options="Conv2D", padding=1, **strides)
    add("DEPTHWISE_CONV_2D", x, weights(1, 5, 5, 40), bias(40), options="DepthwiseConv2D", depthMultiplier=2, **strides)
    add("FULLY_CONNECTED", x, weights(3, 140), None, options="FullyConnected")
    integer_outputs = len(w.graph.outputs)
    add("TRANSPOSE_CONV", [1, 6, 7, 4], weights(4, 3, 3, 20), x, options="TransposeConv", **strides)
    add("MAXIMUM", x, gate)

    path = w.save(tmp_path / "all.tflite")
    for position, actual, expected in zip(
        w.graph.outputs, tenon.run(path, w.inputs), run_litert(path, w.inputs), strict=True
    ):
        assert steps_apart(actual, expected) <= 1, w.name(position)
    through_float = {step["name"] for step in tenon.json("inspect", path)["layers"] if step["algorithm"] == "quantise"}
    assert through_float & {w.name(position) for position in w.graph.outputs[:integer_outputs]} <= {
        w.name(padded)
    }  # its zeros


def test_an_int32_image_in_the_last_place_is_not_taken_for_the_bias(tenon, tmp_path):
    w, halves = Writer(), filled("QuantizationParameters", scale=[0.5], zeroPoint=[0])
    x = w.input(np.int32([4, -8]).reshape(1, 1, 2, 1), quantization=halves)
    weights = w.constant(np.full((1, 1, 1, 1), 6, np.int8), quantization=halves)
    w.output("TRANSPOSE_CONV", [1, 1, 2, 1], weights, x, options="TransposeConv", strideH=1, strideW=1)
    assert "must be int8 or uint8, not int32" in tenon("inspect", w.save(tmp_path / "wide.tflite"), status=1).stderr


@pytest.mark.parametrize("kind", ["CONV_2D", "FULLY_CONNECTED"])
def test_int8_weights_beside_float_activations_run_on_integers(tenon, tmp_path, kind):
    """The images have very different ranges, so each needs a scale of its own."""
    random = np.random.default_rng(0)
    is_conv = kind == "CONV_2D"
    x = np.float32([(random.random((6, 7, 12) if is_conv else 40) - 0.2) * scale for scale in (1, 300)])
    codes = random.integers(-127, 128, (9, 3, 3, 12) if is_conv else (9, 40), np.int8)
    scales = np.float32(random.uniform(0.01, 0.02, 9))
    bias = np.float32(random.standard_normal(9))
    options = {"options": "Conv2D", "strideW": 1, "strideH": 1} if is_conv else {"options": "FullyConnected"}

    def written(name, weights, **fields):
        w = Writer()
        w.output(kind, w.input(x), w.constant(weights, **fields), bias, **options)
        return w.save(tmp_path / name), w.inputs

    (expected,) = run_litert(*written("float.tflite", (codes.T * scales).T.copy()))
    quantization = filled("QuantizationParameters", scale=scales, zeroPoint=np.zeros(9, np.int64))
    path, inputs = written("hybrid.tflite", codes, quantization=quantization)
    (exact,) = tenon.run(path, inputs, "--float-activations")
    (fast,) = tenon.run(path, inputs)
    assert "100% of its MACs are on 8-bit integers" in tenon.last.stderr
    for image in range(2):
        assert_close([exact[image]], [expected[image]])
        assert_close([fast[image]], [expected[image]], 1e-2)
