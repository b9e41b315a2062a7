"""Recurrent layers and dynamic quantisation, against their formats' own runtimes."""

import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import assert_close
from onnx_writer import node, save
from onnxruntime.quantization import quantize_dynamic
from tflite_cases import integer_lstm, lstm
from tflite_writer import Writer, run_litert

rng = np.random.default_rng(0)


def random(*shape, scale=0.4):
    return rng.normal(0, scale, shape).astype(np.float32)


def agree(tenon, path, x, device="cpu", tolerance=2e-5):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # with more, each quantises its own part of an LSTM's batch by that part's range
    expected = onnxruntime.InferenceSession(path, options).run(None, {"x": x})
    flags = ["--device", device, "--allow-cpu-fallback", "--tuning-seconds", 0]
    assert_close(tenon.run(path, {"x": x}, *flags), expected, tolerance)


def recurrent(path, kind, batch=2, units=5, inputs="b - h c", **attributes):
    gates, ways = {"RNN": 1, "GRU": 3, "LSTM": 4}[kind], 2 if attributes.get("direction") == "bidirectional" else 1
    scale = 1 / np.sqrt(units)
    constants = {
        "w": random(ways, gates * units, 3),
        "r": random(ways, gates * units, units, scale=scale),
        "b": random(ways, 2 * gates * units),
        "n": np.int32(np.arange(batch) % 4 + 1),
        "h": random(ways, batch, units),
        "c": random(ways, batch, units),
        "p": random(ways, 3 * units),
    }
    names = ["w", "r", *inputs.split()][: 7 if kind == "LSTM" else 5]
    outputs = "y last cell" if kind == "LSTM" else "y last"
    layer = node(kind, " ".join(["x", *names]), outputs, hidden_size=units, **attributes)
    x = random(4, batch, 3, scale=1)
    save(path, [layer], x, outputs=outputs, **{name: constants[name] for name in names if name != "-"})
    return x


BOTH = {"direction": "bidirectional"}
VARIANTS = [
    ("RNN", BOTH | {"activations": ["Relu", "LeakyRelu"], "activation_alpha": [0.2]}),
    ("RNN", {"inputs": "- n", "direction": "reverse"}),
    ("GRU", BOTH | {"inputs": "b n h"}),
    ("GRU", BOTH | {"linear_before_reset": 1}),
    ("GRU", {"linear_before_reset": 1, "inputs": "", "clip": 0.5}),
    ("LSTM", BOTH | {"inputs": "b n h c"}),
    ("LSTM", {"activations": ["HardSigmoid", "Tanh", "Relu"], "activation_alpha": [0.3], "activation_beta": [0.4]}),
    ("LSTM", {"input_forget": 1}),
    ("LSTM", BOTH | {"inputs": "b n h c p"}),
]


@pytest.mark.parametrize(("kind", "settings"), VARIANTS)
def test_onnx_variants(tenon, tmp_path, device, kind, settings):
    x = recurrent(tmp_path / "r.onnx", kind, **settings)
    agree(tenon, tmp_path / "r.onnx", x, device)
    assert "runs on the cpu" not in tenon.last.stderr
    if device == "cpu":
        agree(tenon, tmp_path / "r.onnx", x, "reference")


@pytest.mark.parametrize("kind", ["RNN", "GRU", "LSTM"])
@pytest.mark.parametrize(("batch", "units"), [(1, 1), (1, 67), (3, 33), (50, 17), (2, 300)])
def test_sizes_that_end_inside_a_panel_or_a_tile(tenon, tmp_path, kind, batch, units):
    x = recurrent(tmp_path / "r.onnx", kind, batch, units)
    agree(tenon, tmp_path / "r.onnx", x)
    layers = tenon.json("inspect", tmp_path / "r.onnx")["layers"]
    assert [layer["algorithm"] for layer in layers].count("recurrence") == 1
    assert sum(layer["macs"] > 0 for layer in layers) == 2  # the input's product is one, for all the steps


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("batch", [2, 7])
def test_a_dynamically_quantised_lstm(tenon, tmp_path, per_channel, batch):
    x = recurrent(tmp_path / "r.onnx", "LSTM", batch, units=21, **BOTH)
    quantize_dynamic(tmp_path / "r.onnx", tmp_path / "q.onnx", per_channel=per_channel, reduce_range=True)
    assert "DynamicQuantizeLSTM" in [layer.op_type for layer in onnx.load(tmp_path / "q.onnx").graph.node]
    for device in ["cpu", "reference"]:
        agree(tenon, tmp_path / "q.onnx", x, device)


def test_a_dynamically_quantised_network_before_and_after_onnx_runtimes_fusions(tenon, tmp_path, device):
    nodes = [
        node("Conv", "x w b", "a", pads=[1, 2, 0, 1], strides=[1, 2]),
        node("Conv", "a d", "c", group=6, pads=[1, 1, 1, 1]),
        node("MatMul", "c m", "e"),
        node("MatMul", "c m2", "f"),
        node("Add", "e f", "g"),
        node("MatMul", "g m3", "h"),
        node("Add", "h b"),
    ]
    weights = {"w": random(6, 3, 3, 3), "b": random(6), "d": random(6, 1, 3, 3), "m3": random(7, 6)}
    save(tmp_path / "f.onnx", nodes, x := random(2, 3, 8, 9), m=random(5, 7), m2=random(5, 7), **weights)
    quantize_dynamic(tmp_path / "f.onnx", tmp_path / "q.onnx", reduce_range=True)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "fused.onnx")
    onnxruntime.InferenceSession(tmp_path / "q.onnx", options)
    fused = {layer.op_type for layer in onnx.load(tmp_path / "fused.onnx").graph.node}
    assert {"ConvInteger", "MatMulIntegerToFloat", "DynamicQuantizeMatMul"} <= fused
    for name in ["q.onnx", "fused.onnx"]:
        agree(tenon, tmp_path / name, x, device)
    *_, product, _ = tenon.json("inspect", tmp_path / "q.onnx")["layers"]
    assert product["operations"] == ["MatMulInteger", "Cast"]


TFLITE_VARIANTS = ["", "time_major", "coupled", "peepholes", "projection", "normalized", "coupled peepholes normalized"]


@pytest.mark.parametrize("variant", TFLITE_VARIANTS)
def test_tflite_lstm_variants(tenon, tmp_path, variant):
    lstm(w := Writer(), variant.split())
    path = w.save(tmp_path / "lstm.tflite")
    assert_close(tenon.run(path, w.inputs), run_litert(path, w.inputs))


@pytest.mark.parametrize("cell_bits", [9, 11, 12, 15])
@pytest.mark.parametrize("where", ["cpu", "reference"])
def test_the_integer_lstm_gives_literts_bits(tenon, tmp_path, cell_bits, where):
    integer_lstm(w := Writer(), cell_bits)
    path = w.save(tmp_path / "lstm.tflite")
    (expected,) = run_litert(path, w.inputs)
    assert len(np.unique(expected)) > 100
    assert_close(tenon.run(path, w.inputs, "--device", where), [expected], tolerance=0)


def test_a_gpu_that_may_fall_back_keeps_the_integer_lstms_bits(tenon, tmp_path, gpu):
    integer_lstm(w := Writer(), 11)
    path = w.save(tmp_path / "lstm.tflite")
    outputs = tenon.run(path, w.inputs, "--device", gpu, "--allow-cpu-fallback", "--tuning-seconds", 0)
    assert_close(outputs, run_litert(path, w.inputs), tolerance=0)
