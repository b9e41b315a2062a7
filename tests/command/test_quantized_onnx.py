"""ONNX models that ONNX Runtime has quantised, and `tenon quantize`, whose files ONNX Runtime must run."""

import shutil

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
from conftest import open_the_batch_of_mnist
from onnxruntime import quantization
from PIL import Image

# The convolutions' weights are w1 to w5, and b1 to b5. The average is of nine values, since four would often
# give an exact tie, which ONNX Runtime's floats break at random.
NETWORK = """
  a = Conv <pads = [1, 1, 1, 1]> (x, w1, b1)
  a1 = Relu(a)
  p = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (a1)
  d = Conv <pads = [1, 1, 1, 1], group = 12> (p, w2, b2)
  g = Sigmoid(d)
  d1 = Mul(d, g)
  e = Conv(d1, w3, b3)
  s = Add(e, p)
  l = LeakyRelu <alpha = 0.1> (s)
  c = Concat <axis = 1> (l, p)
  v = AveragePool <kernel_shape = [3, 3]> (c)
  f = Conv(v, w4, b4)
  m = GlobalAveragePool(f)
  r = Flatten(m)
  z = Gemm <transB = 1> (r, w5, b5)
  y = Softmax <axis = 1> (z)
"""
SHAPES = [(12, 3, 3, 3), (12, 1, 3, 3), (12, 12, 1, 1), (20, 24, 1, 1), (7, 20)]


def model_of(body, opset, weights, ports="(float[N, 3, 10, 10] x) => (float[N, 7] y, float[N, 20, 3, 3] f)"):
    model = onnx.parser.parse_model(f'<ir_version: 7, opset_import: ["": {opset}]> g {ports} {{ {body} }}')
    model.graph.initializer.extend(onnx.numpy_helper.from_array(np.float32(x), name) for name, x in weights.items())
    return model


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


@pytest.fixture
def network(tmp_path):
    weights = {f"w{i}": normal(*shape) / np.sqrt(np.prod(shape[1:])) for i, shape in enumerate(SHAPES, 1)}
    weights |= {f"b{i}": normal(shape[0], seed=i) / 4 for i, shape in enumerate(SHAPES, 1)}
    onnx.save(model_of(NETWORK, 13, weights), tmp_path / "float.onnx")
    return tmp_path / "float.onnx"


@pytest.fixture
def samples(tmp_path):
    (tmp_path / "samples").mkdir()
    np.save(tmp_path / "samples/many.npy", normal(20, 3, 10, 10))
    np.save(tmp_path / "samples/one.npy", normal(3, 10, 10))
    return tmp_path / "samples"


def run_as_written(path, inputs):
    """Without ONNX Runtime's own integer kernels where the file allows, since those saturate on some processors."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options).run(None, inputs)


def decibels(actual, expected):
    """The least signal to noise of some outputs. One step in a few elements is about 50, and all of int8 about 30."""
    pairs = [(np.float64(a), np.float64(b)) for a, b in zip(actual, expected, strict=True)]
    assert all(a.shape == b.shape for a, b in pairs)
    return min(10 * np.log10((b**2).sum() / (((a - b) ** 2).sum() + 1e-30)) for a, b in pairs)


class Reader(quantization.CalibrationDataReader):
    def __init__(self):
        self.left = [{"x": normal(8, 3, 10, 10)}]

    def get_next(self):
        return self.left.pop() if self.left else None


@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
@pytest.mark.parametrize(("codes", "by_channel"), [("QInt8", True), ("QUInt8", False)])
def test_what_onnx_runtime_has_quantised(tenon, network, form, codes, by_channel, device):
    path, kind = network.with_name("int8.onnx"), quantization.QuantType[codes]
    quantization.quantize_static(
        network,
        path,
        Reader(),
        quantization.QuantFormat[form],
        per_channel=by_channel,
        activation_type=kind,
        weight_type=kind,
    )
    inputs = {"x": normal(2, 3, 10, 10)}
    assert (
        decibels(tenon.run(path, inputs, "--device", device, "--tuning-seconds", 0), run_as_written(path, inputs)) > 45
    )
    assert "100% of its MACs" in tenon.last.stderr


def test_a_convolution_may_go_on_in_float(tenon, tmp_path):
    """As TensorRT's tools leave it: only the inputs of each convolution are rounded, even the weights at run time."""
    body = """
      q = QuantizeLinear(x, step)
      r = DequantizeLinear(q, step)
      zeros = Constant <value = int8[3] {0, 0, 0}> ()
      wq = QuantizeLinear <axis = 0> (w, steps, zeros)
      wr = DequantizeLinear <axis = 0> (wq, steps, zeros)
      a = Conv <pads = [1, 1, 1, 1]> (r, wr)
      s = Add(a, x)
      y = Tanh(s)
      b = Conv(r, wr)
      z = BatchNormalization(b, steps, steps, steps, steps)
    """
    weights = {"w": normal(3, 3, 3, 3), "step": 0.02, "steps": [0.02, 0.03, 0.04]}
    onnx.save(model_of(body, 13, weights, "(float[1, 3, 5, 6] x) => (y, z)"), tmp_path / "m.onnx")
    inputs = {"x": normal(1, 3, 5, 6)}
    assert decibels(tenon.run(tmp_path / "m.onnx", inputs), run_as_written(tmp_path / "m.onnx", inputs)) > 100
    assert "100% of its MACs" in tenon.last.stderr


def quantize(tenon, model, samples, *flags):
    path = samples.parent / "quantized.onnx"
    report = tenon.json("quantize", model, "--calibration", samples, "--output", path, "--threads", 1, *flags)
    onnx.checker.check_model(path, full_check=True)
    return path, report


def test_quantize_writes_what_both_runtimes_run(tenon, network, samples):
    path, report = quantize(tenon, network, samples)
    inputs = {"x": normal(5, 3, 10, 10, seed=1)}
    outputs = tenon.run(path, inputs)
    assert "100% of its MACs" in tenon.last.stderr
    assert decibels(outputs, run_as_written(path, inputs)) > 45
    measured = decibels(outputs, run_as_written(network, inputs))
    assert measured > 25
    assert len(onnxruntime.InferenceSession(path).run(None, inputs)) == 2

    assert (report["bytes"], report["float_bytes"]) == (path.stat().st_size, network.stat().st_size)
    held_out = {"x": np.load(samples / "many.npy")[4::5]}
    judged = decibels(tenon.run(path, held_out), run_as_written(network, held_out))
    assert min(output["signal_to_noise_db"] for output in report["outputs"]) == pytest.approx(judged, abs=0.5)
    assert report["samples"] == {"calibration": 17, "held_out": 4, "too_few": True}
    assert [output.get("same_top_class", 0) > 2 for output in report["outputs"]] == [True, False]
    assert report["outputs"][0]["samples"] == 4
    assert report["speed"]["quantized_ms"] > 0
    losses = [layer["signal_to_noise_db"] for layer in report["layers"]]
    assert len(losses) == 5
    assert losses == sorted(losses)


def test_layers_can_be_kept_in_float(tenon, network, samples):
    path, report = quantize(tenon, network, samples, "--keep-float", "a", "--keep-float", "e")
    assert {layer["name"] for layer in report["layers"]} == {"d", "f", "z"}
    on_codes = {step["name"] for step in tenon.json("inspect", path)["layers"] if "int8" in step["algorithm"]}
    assert on_codes & set("aefz") == {"f", "z"}


def test_an_old_opset_is_upgraded_and_batch_norm_is_folded(tenon, tmp_path, samples):
    body = """
      p = Pad <pads = [0, 0, 1, 1, 0, 0, 1, 1]> (x)
      a = Conv(p, w)
      n = BatchNormalization(a, k, k, k, k)
      c = Clip <min = 0.0, max = 6.0> (n)
      u = Upsample <scales = [1.0, 1.0, 2.0, 2.0], mode = "nearest"> (c)
      s = Slice <starts = [2], ends = [9], axes = [2]> (u)
      d = Dropout <ratio = 0.5> (s)
      b = Conv(d, w)
      l, r = Split <axis = 1, split = [1, 2]> (b)
      q = Squeeze <axes = [1]> (l)
      e = Unsqueeze <axes = [0]> (q)
      y = ReduceSum <axes = [3]> (e)
      z = Softmax(r)
    """
    ports = "(float[1, 3, 10, 10] x) => (float[1, 1, 5, 1] y, float[1, 2, 5, 18] z)"
    onnx.save(model_of(body, 8, {"w": normal(3, 3, 3, 3) / 9, "k": [0.5, 1, 2]}, ports), tmp_path / "old.onnx")
    path, _ = quantize(tenon, tmp_path / "old.onnx", samples)
    inputs = {"x": normal(1, 3, 10, 10)}
    assert decibels(run_as_written(path, inputs), run_as_written(tmp_path / "old.onnx", inputs)) > 30
    assert "BatchNormalization" not in {node.op_type for node in onnx.load(path).graph.node}


def test_quantize_says_what_is_wrong_and_leaves_every_file_whole(tenon, network, samples, tmp_path):
    def refusal(model=network, folder=samples, output=tmp_path / "new.onnx", flags=()):
        return tenon("quantize", model, "--calibration", folder, "--output", output, *flags, status=1).stderr

    before = network.read_bytes()
    (tmp_path / "link.onnx").symlink_to(network)
    assert "never replaces" in refusal(output=network)
    assert "never replaces" in refusal(output=tmp_path / "link.onnx")
    onnx.save(
        onnx.load(network), tmp_path / "two.onnx", save_as_external_data=True, location="two.bin", size_threshold=0
    )
    assert "never replaces" in refusal(tmp_path / "two.onnx", output=tmp_path / "two.bin")
    assert "cannot write" in refusal(output=tmp_path / "lost/new.onnx")
    assert "cannot read the folder" in refusal(folder=tmp_path / "lost")
    (tmp_path / "empty").mkdir()
    assert "has no samples" in refusal(folder=tmp_path / "empty")
    assert "no tensor or layer called 'conv'" in refusal(flags=("--keep-float", "conv"))
    assert "quantised already" in refusal(quantize(tenon, tmp_path / "two.onnx", samples)[0])
    np.save(samples / "wrong.npy", normal(1, 3, 9, 9))
    assert "wrong.npy': input 'x' must be" in refusal()
    np.save(samples / "wrong.npy", np.full((1, 3, 10, 10), np.nan, np.float32))
    assert "infinite or NaN" in refusal()
    assert network.read_bytes() == before
    assert not list(tmp_path.glob("new.onnx*"))


def test_quantised_mnist_loses_at_most_30_digits(tenon, models, mnist, tmp_path):
    images, answers = mnist
    (tmp_path / "digits").mkdir()
    for position, image in enumerate(images[:100]):
        Image.fromarray(np.uint8(255 * image[0])).save(tmp_path / f"digits/{position}.png")
    path, _ = quantize(tenon, models / "onnx/mnist.onnx", tmp_path / "digits", "--pixels", "0..1")
    name = open_the_batch_of_mnist(path, path)
    (scores,) = tenon.run(path, {name: images})
    assert (scores.argmax(1) == answers).sum() >= 9890 - 30
    assert "100% of its MACs" in tenon.last.stderr


def test_quantised_resnet50_keeps_its_top_class(tenon, models, resnet50, tmp_path):
    """It is calibrated on half of the photos, so that it has not seen the others."""
    photos = sorted((models / "photos").iterdir())
    (tmp_path / "seen").mkdir()
    for photo in photos[::2]:
        shutil.copy(photo, tmp_path / "seen")
    path, _ = quantize(tenon, resnet50, tmp_path / "seen")
    for photo in photos:
        exact, quantized = (tenon.json("classify", model, photo)["classes"][0]["class"] for model in (resnet50, path))
        assert quantized == exact, photo
