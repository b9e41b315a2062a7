"""A file means what its specification says or, where that is silent, what its own runtime computes."""

import re

import numpy as np
import onnx
import onnxruntime
import pytest
from ai_edge_litert.interpreter import Interpreter
from conftest import ROOT, assert_close
from onnx_writer import node, save
from tflite_writer import Writer, filled, run_litert

f32 = np.float32
RAMP = np.arange(8, dtype=f32).reshape(1, 1, 1, 8)
NORM = {name: f32([1]) for name in "sbmv"}
ALIGNED = node("Resize", "x - s", mode="linear", coordinate_transformation_mode="align_corners")

AS_IN_ONNX_RUNTIME = {
    "align_corners with scales": ([ALIGNED], RAMP[..., :5], {"s": f32([1, 1, 1, 0.5])}),
    "opset 10 shrinking": ([node("Resize", "x s")], RAMP, {"s": f32([1, 1, 2, 0.75]), "opset": 10}),
    "fmod": ([node("Mod", "x d", fmod=1)], f32([1, 6, 1e10, -5]), {"d": f32([0.1, 0.2, 3, np.inf])}),
    "mod of integers": ([node("Mod", "x d")], np.int64([2**60 + 1, -7, 7]), {"d": np.int64([3, 2, -2])}),
    "range of large integers": ([node("Range", "x e s")], np.array(2**60), {"e": 2**60 + 5, "s": 2}),
    "range of floats": ([node("Range", "x e s")], np.array(0.1, f32), {"e": f32(1.1), "s": f32(0.25)}),
    "length of integers": ([node("ReduceL2", "x")], np.int32([30000, 40000]), {}),
    "sign of NaN": ([node("Sign", "x")], f32([np.nan, -np.inf, 0, 2]), {}),
    "cast like booleans": ([node("Less", "x x", "t"), node("CastLike", "x t")], f32([0, 0.5, -1]), {"result": bool}),
    "cast to half": ([node("Cast", "x", "h", to=10), node("Cast", "h", to=1)], f32([2049, 0.1, 1e6]), {}),
}  # fmt: skip


@pytest.mark.parametrize("case", AS_IN_ONNX_RUNTIME)
def test_onnx_corner_cases(tenon, tmp_path, case):
    nodes, x, keywords = AS_IN_ONNX_RUNTIME[case]
    model = save(tmp_path / "m.onnx", nodes, x, **keywords)
    expected = onnxruntime.InferenceSession(model).run(None, {"x": x})
    (actual,) = tenon.run(model, {"x": x})
    assert_close([actual], expected, tolerance=0)
    np.testing.assert_array_equal(actual, expected[0])


@pytest.mark.parametrize(
    ("nodes", "keywords", "message"),
    [
        ([node("Relu", "x")], {"opset": 27}, "its opset 27 is newer than Tenon knows"),
        ([node("Pad", "x", paddings=[0] * 8)], {"opset": 1}, "its opset 1 is older than Tenon knows for Pad"),
        ([node("SpaceToDepth", "x", blocksize=1, mode="CRD")], {}, "(SpaceToDepth) has the unknown attribute 'mode'"),
        ([node("Softmax", "x", axis=2.0)], {}, "'axis' must be an integer"),
        ([node("BatchNormalization", "x s b m v", "y a c d e")], {"opset": 13, **NORM}, "training mode"),
        ([node("BatchNormalization", "x s b m v")], {"opset": 6, **NORM}, "training mode"),
        ([node("Dropout", "x")], {"opset": 6}, "training mode"),
        ([node("Conv", "x w", kernel_shape=[1, 2])], {"w": RAMP[..., :3]}, "its kernel_shape is [1, 2]"),
        ([node("Conv", "x w", auto_pad="VALID", pads=[0, 1, 0, 1])], {"w": RAMP[..., :3]}, "its pads are [0, 1, 0, 1]"),
        ([node("Split", "x", axis=3, num_outputs=2)], {"opset": 18}, "its num_outputs is 2"),
    ],
)
def test_what_tenon_does_not_know_of_onnx_is_refused_by_name(tenon, tmp_path, nodes, keywords, message):
    assert message in tenon("inspect", save(tmp_path / "m.onnx", nodes, RAMP, **keywords), status=1).stderr


def test_the_table_of_onnx_attributes_is_the_specifications():
    table = (ROOT / "include/tenon/formats/onnx/operators.hpp").read_text().split("runtime_operators")[0]
    rows = re.findall(r'\{"(\w+)", (\d+),([^}]*)\}', table)
    assert len(rows) > 100
    for name, since, rest in rows:
        if name in {"Affine", "Crop", "ImageScaler", "ThresholdedRelu"}:  # ONNX has dropped their first definitions
            continue
        attributes = set("".join(re.findall(r'"([^"]*)"', rest)).split())
        history = [one for one in onnx.defs.get_all_schemas_with_history() if (one.name, one.domain) == (name, "")]
        assert int(since) in {one.since_version for one in history}
        assert attributes == {key for one in history if one.since_version >= int(since) for key in one.attributes}, name


def test_an_onnx_port_of_codes_has_its_scale(tenon, tmp_path):
    nodes = [node("DequantizeLinear", "x a z", "r"), node("QuantizeLinear", "r b z", "q"), node("Flatten", "q")]
    model = save(tmp_path / "m.onnx", nodes, np.zeros((1, 2), np.uint8), a=f32(0.5), b=f32(0.25), z=np.uint8(3))
    report = tenon.json("inspect", model)
    assert [(port["scale"], port["zero_point"]) for port in report["inputs"] + report["outputs"]] == [
        (0.5, 3),
        (0.25, 3),
    ]


def scaled(scale, zero_point=0):
    scales = np.atleast_1d(scale).tolist()
    return {"quantization": filled("QuantizationParameters", scale=scales, zeroPoint=[zero_point] * len(scales))}


def as_codes(w, result, scale, zero_point=0, shape=()):
    w.graph.tensors[result].quantization, w.graph.tensors[result].shape = (
        scaled(scale, zero_point)["quantization"],
        list(shape),
    )


def test_tflite_corner_cases(tenon, tmp_path):
    w, codes = Writer(), np.uint8([0, 100, 255])
    old_weights = w.constant(np.int8([[-100, 100], [50, -50]]).view(np.uint8), **scaled(0.01))
    w.output("FULLY_CONNECTED", w.input(f32([[1, 0]])), old_weights, f32([0, 0]), options="FullyConnected")
    w.output("RANGE", w.input(np.array(0, f32)), np.array(1, f32), np.array(0.01, f32))
    for kind in ("FLOOR_MOD", "FLOOR_DIV"):
        w.output(kind, w.input(f32([1, 6, 1e10, -1, 5, -5])), f32([0.1, 0.2, 3, 0.1, 0.5, 2]))
    w.output("CAST", w.input(codes, **scaled(1 / 128, 128)))
    as_codes(w, w.output("RESHAPE", w.input(codes, **scaled(0.5)), [3, 1], dtype=np.uint8), 1)
    as_codes(w, w.output("TRANSPOSE", w.input(codes, **scaled(0.5, 7)), [0], dtype=np.uint8), 1)
    filters, bias = (
        w.constant(np.ones((2, 1, 1, 2), np.int8), **scaled([0.1, 0.2])),
        w.constant([98, 98], **scaled([1, 1])),
    )
    image = w.input(np.ones((1, 1, 1, 2), np.int8), **scaled(0.1))
    as_codes(w, w.output("CONV_2D", image, filters, bias, dtype=np.int8, options="Conv2D", strideW=1, strideH=1), 0.1)
    for flags in ({}, {"alignCorners": True}, {"halfPixelCenters": True}):
        for before, after in ((2, 82), (14, 46), (26, 11)):
            x = w.input(np.arange(before, dtype=f32).reshape(1, 1, -1, 1))
            w.output("RESIZE_NEAREST_NEIGHBOR", x, [1, after], options="ResizeNearestNeighbor", **flags)
    w.output("STRIDED_SLICE", w.input(f32([1, 2, 3, 4])), [-6], [0], [-1], options="StridedSlice", endMask=1)
    model = w.save(tmp_path / "m.tflite")
    assert_close(tenon.run(model, w.inputs), run_litert(model, w.inputs), tolerance=1e-7)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_tflite_ties_round_as_in_litert(tenon, tmp_path, device, dtype):
    """Half of all results are ties. The peer is LiteRT as it comes, with XNNPACK."""
    w, zero = Writer(), 21 if dtype == np.int8 else 121
    values = (np.arange(-80, 80) + zero).astype(dtype).reshape(1, 1, -1, 1)
    x, half = w.input(values, **scaled(1, zero)), w.constant(np.array([zero + 1], dtype), **scaled(0.5, zero))

    def add(*arguments, scale=1, width=160, **keywords):
        as_codes(w, w.output(*arguments, dtype=dtype, **keywords), scale, zero, (1, 1, width, 1))

    for kind in ("ADD", "SUB", "MUL"):
        add(kind, x, half, options=kind.title())
    add("QUANTIZE", x, scale=2)
    add("QUANTIZE", w.input(f32(values) / 2 - 20))
    add("LEAKY_RELU", x, options="LeakyRelu", alpha=0.5)
    add("RESIZE_BILINEAR", x, [1, 320], options="ResizeBilinear", width=320)
    add(
        "AVERAGE_POOL_2D",
        x,
        options="Pool2D",
        padding=1,
        strideW=1,
        strideH=1,
        filterWidth=2,
        filterHeight=1,
        width=159,
    )
    peer = Interpreter(str(w.save(tmp_path / "m.tflite")))
    peer.allocate_tensors()
    for port in peer.get_input_details():
        peer.set_tensor(port["index"], w.inputs[port["name"]])
    peer.invoke()
    expected = [peer.get_tensor(port["index"]) for port in peer.get_output_details()]
    names = [w.name(output) for output in w.graph.outputs]
    assert_close(tenon.run(tmp_path / "m.tflite", w.inputs, "--device", device), expected, 0, names)
    assert_close(tenon.run(tmp_path / "m.tflite", w.inputs, "--device", "reference"), expected, 0, names)


def test_what_tenon_does_not_know_of_tflite_is_refused_by_name(tenon, tmp_path):
    def refusal(change, **options):
        w = Writer()
        w.output("RELU", w.input(f32([1])), **options)
        change(w)
        return tenon("inspect", w.save(tmp_path / "m.tflite"), status=1).stderr

    assert "(RELU): its version 40 is newer" in refusal(lambda w: setattr(w.model.operatorCodes[0], "version", 40))
    assert "its schema has version 4" in refusal(lambda w: setattr(w.model, "version", 4))
    assert "its option number 0 is unknown" in refusal(lambda w: None, options="LeakyRelu", alpha=0.5)


def test_gather_nd_reads_its_indices_in_each_run(tenon, tmp_path):
    x, data = np.int64([[[1, -1], [0, 2]]]), np.arange(24, dtype=f32).reshape(2, 3, 4)
    model = save(tmp_path / "m.onnx", [node("GatherND", "d x")], x, result=f32, d=data)
    np.testing.assert_array_equal(tenon.run(model, {"x": x})[0], data[x[..., 0], x[..., 1]])
    tenon("inspect", model)  # which has no values to plan with
    np.save(tmp_path / "x.npy", x + np.int64([0, 1]))
    assert (
        "index 3 is outside axis 1"
        in tenon("run", model, "--input", tmp_path / "x.npy", "--output-dir", tmp_path, status=1).stderr
    )
