"""What is special to TFLite files. test_operators.py covers the meaning of each operator."""

import numpy as np
import pytest
from conftest import assert_close
from tflite_cases import SAME, VALID, floats
from tflite_writer import Writer, filled, run_litert


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model with no suffix"


def test_a_mobile_network_needs_no_copies(tenon, path):
    w = Writer()
    x = w.step("PAD", w.input(floats(1, 16, 16, 3)), [[0, 0], [0, 1], [1, 1], [0, 0]])
    x = w.step("CONV_2D", x, floats(8, 3, 3, 3), floats(8), options="Conv2D", padding=VALID, strideH=2, strideW=2)
    window = {"padding": SAME, "strideH": 1, "strideW": 1}
    y = w.step("DEPTHWISE_CONV_2D", x, floats(1, 3, 3, 8), floats(8), options="DepthwiseConv2D", **window)
    y = w.step("ADD", w.step("CONV_2D", y, floats(8, 1, 1, 8), floats(8), options="Conv2D", **window), x, options="Add")
    w.output("RESHAPE", y, [1, -1, 2])
    w.output("FULLY_CONNECTED", w.step("RELU", x), floats(3, 512), None, options="FullyConnected")
    steps = ["+".join(layer["operations"]) for layer in tenon.json("inspect", w.save(path))["layers"]]
    assert steps == ["CONV_2D", "DEPTHWISE_CONV_2D", "CONV_2D+ADD", "RELU", "FULLY_CONNECTED"]
    assert_close(tenon.run(path, w.inputs), run_litert(path, w.inputs))


def test_only_the_extents_that_the_signature_opens_can_change(tenon, path):
    w = Writer()
    w.output("NEG", w.input(floats(1, 1, 3), shapeSignature=[-1, -1, 3]))
    w.graph.tensors[-1].shape = [7]  # stale
    assert tenon.run(w.save(path), {"input_0": floats(2, 5, 3)})[0].shape == (2, 5, 3)
    with pytest.raises(AssertionError, match=r"'input_0' must be float32 \[\?, \?, 3\]"):
        tenon.run(path, {"input_0": floats(1, 1, 4)})


def test_the_larger_of_the_two_opcodes_counts(tenon, path):
    w = Writer()
    x = w.input(floats(9))
    w.output("TANH", x)
    w.output("GELU", x, options="Gelu")
    expected = run_litert(w.save(path), w.inputs)
    w.model.operatorCodes[0].builtinCode = 0  # as in old files
    assert_close(tenon.run(w.save(path), w.inputs), expected)


def test_int8_weights_are_used_as_the_floats_that_they_stand_for(tenon, path):
    stored, scales = np.arange(-18, 18, dtype=np.int8).reshape(1, 3, 3, 4), np.float32([0.1, 0.2, 0.3, 0.4])
    by_channel = filled("QuantizationParameters", scale=scales, zeroPoint=[0] * 4, quantizedDimension=3)
    w = Writer()
    x = w.input(floats(1, 5, 5, 4))
    for weights in (w.constant(stored, quantization=by_channel), stored * scales):
        w.output("DEPTHWISE_CONV_2D", x, weights, floats(4) * 0, options="DepthwiseConv2D", strideH=1, strideW=1)
    quantized, plain = tenon.run(w.save(path), w.inputs)
    assert np.array_equal(quantized, plain)


def test_weights_may_follow_the_flatbuffer(tenon, path):
    w = Writer()
    w.output("MUL", w.input(np.float32([1, 2])), np.float32([0, 0]), options="Mul")
    w.model.buffers[1] = filled("Buffer", offset=4096, size=8)
    path.write_bytes(w.save(path).read_bytes().ljust(4096) + np.float32([3, 5]).tobytes())
    assert tenon.run(path, w.inputs)[0].tolist() == [3, 10]


def test_missing_operators_are_listed_and_can_be_left_out(tenon, path):
    w = Writer()
    scores = w.step("LOGISTIC", w.input(np.float32([0, 0])))
    w.output("Landmarks", w.step("SEGMENT_SUM", scores, np.int32([0, 0])), custom=[1])
    message = tenon("inspect", w.save(path), status=1).stderr
    assert "2 operators that Tenon lacks: Landmarks, SEGMENT_SUM" in message
    assert f"reads '{w.name(scores)}'" in message
    assert tenon.run(path, w.inputs, "--output", w.name(scores))[0].tolist() == [0.5, 0.5]
    assert f"nearest are '{w.name(scores)}'" in tenon("inspect", path, "--output", "LOGISTIC", status=1).stderr


@pytest.mark.parametrize(("padding", "size"), [(1, [1, 5, 8, 2]), (2, [1, 6, 8, 2])])
def test_mediapipes_transposed_convolution(tenon, path, padding, size):
    w = Writer()
    x, weights, bias = w.input(floats(1, 3, 4, 4)), floats(2, 2, 2, 4), floats(2)
    w.output(
        "TRANSPOSE_CONV", size, weights, x, bias, options="TransposeConv", padding=padding - 1, strideH=2, strideW=2
    )
    expected = run_litert(w.save(path), w.inputs)
    w.graph.outputs.clear()
    w.output("Convolution2DTransposeBias", x, weights, bias, custom=[padding, 2, 2])
    assert_close(tenon.run(w.save(path), w.inputs), expected)
