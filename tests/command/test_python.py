"""The Python package. The scripts in tests/conformance run thousands of models through it."""

import dataclasses
import gc
import re
import sys
import threading
import time

import cv2
import numpy as np
import onnxruntime
import pytest
import tenon as package
from conftest import ROOT, assert_close
from onnx_writer import classifier, node, save
from test_c import two_outputs
from tflite_cases import running_total
from tflite_writer import Writer


@pytest.fixture
def random():
    """One for each test, so that its data does not depend on which others ran."""
    return np.random.default_rng(0)


@pytest.fixture
def net(tmp_path):
    """It gives relu(x) and -x, for an x of [rows, 3]."""
    return package.Network(two_outputs(tmp_path / "m.onnx"), threads=1)


class OnlyDlpack:
    """As PyTorch's tensors, it has no buffer protocol."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def test_a_model_gives_onnx_runtimes_answer(digits, device, random):
    path, x = digits / "digits.onnx", random.random((3, 1, 28, 28), np.float32)
    expected = onnxruntime.InferenceSession(path).run(None, {"digits": x})
    net = package.Network(path, device=device, threads=2)
    for outputs in (net.run(x), net.run([x]), net.run({"digits": x}), package.Network(path.read_bytes()).run(x)):
        assert_close(outputs, expected)
    assert {step.device for step in net.plan(x.shape).steps} == {net.context.device}


def test_ports_plans_and_profiles(net, tenon):
    assert net.inputs == [package.Port("x", np.dtype("float32"), (None, 3), None)]
    assert ([port.name for port in net.outputs], net.properties) == (["y", "z"], {"author": "Zoë"})
    plan = net.plan((5, 3))
    assert [(step.operations, step.output_shape) for step in plan.steps] == [(("Relu",), (5, 3)), (("Neg",), (5, 3))]
    profile = net.profile(np.ones((5, 3), np.float32), seconds=0.02)
    assert [row.step for row in profile.rows] == plan.steps
    assert profile.run_ms > 0
    assert package.__version__ in tenon("--version").stdout.split()
    assert package.list_devices()[0].name == "cpu"


def test_arrays_of_any_kind_and_stride_go_in(net, random):
    x = random.standard_normal((4, 6), np.float32)
    frozen = x[:, :3].copy()
    frozen.flags.writeable = False
    for given in (x[::-1, ::2], x[:3, :4].T, np.broadcast_to(x[0, :3], (2, 3)), x[:0, :3], frozen):
        for wrapped in (given, memoryview(given)) + ((OnlyDlpack(given),) if given.flags.writeable else ()):
            assert_close(net.run(wrapped), [np.maximum(given, 0), -given], 0)


def test_nothing_is_copied_either_way(net):
    x, out = np.ones((2, 3), np.float32), [np.empty((2, 3), np.float32) for _ in range(2)]
    given = [out[0], OnlyDlpack(out[1])]
    assert all(a is b for a, b in zip(net.run(x, out=given), given, strict=True))
    assert_close(out, [x, -x], 0)
    _, z = net.run(x)
    assert not z.flags.owndata
    assert np.shares_memory(np.from_dlpack(z), z)


def test_results_outlive_their_network(tmp_path):
    (_, z) = package.Network(two_outputs(tmp_path / "m.onnx")).run(np.ones((999, 3), np.float32))
    gc.collect()
    package.Network(tmp_path / "m.onnx").run(np.zeros((999, 3), np.float32))
    assert (z == -1).all()


def test_other_threads_go_on_during_a_run(tmp_path):
    """With a switch interval this long, the counting thread can only run while the lock is released."""
    x = np.ones((700, 700), np.float32)
    net = package.Network(save(tmp_path / "m.onnx", [node("MatMul", "x x")], x), threads=1)
    ticks, done, interval = [], threading.Event(), sys.getswitchinterval()

    def tick():
        while not done.is_set():
            ticks.append(0)
            time.sleep(0.0001)

    sys.setswitchinterval(1000)
    (counter := threading.Thread(target=tick)).start()
    try:
        before = len(ticks)
        for _ in range(20):
            net.run(x)
        assert len(ticks) > before
    finally:
        done.set()
        counter.join()
        sys.setswitchinterval(interval)


def test_a_session_carries_state(tmp_path):
    running_total(w := Writer())
    net = package.Network(w.save(tmp_path / "m.tflite"))
    session, two = package.Session(net), np.float32([2])
    assert [run(two)[0][0] for run in (session.run, session.run, net.run, session.run)] == [2, 4, 2, 6]
    session.reset()
    assert session.run(two)[0] == 2


ONES = np.ones((2, 3), np.float32)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda net: package.Network("missing.onnx"), "missing.onnx"),
        (lambda net: package.Network(b"no model"), "ONNX"),
        (lambda net: package.Network(7), "Network"),
        (lambda net: package.Network(ROOT / "examples/digits/digits.onnx\0.txt"), "null"),
        (lambda net: package.Context("abacus"), "abacus"),
        (lambda net: package.Context(precision="fp8"), "fp32, fp16"),
        (lambda net: net.run(), "input"),
        (lambda net: net.run(None), "NoneType"),
        (lambda net: net.run({"image": ONES}), "image"),
        (lambda net: net.run(ONES.T), r"\[3, 2\]"),
        (lambda net: net.run(ONES.astype(">f4")), "byte order"),
        (lambda net: net.run(ONES.astype(np.complex64)), "convert it"),
        (lambda net: net.run([[1.0, 2.0, 3.0]]), "numpy.array"),
        (lambda net: net.run(ONES, out=[np.broadcast_to(ONES, (2, 3))] * 2), "writable"),
        (lambda net: net.run(ONES, out=ONES.copy()), "2 outputs"),
        (lambda net: net.plan((2, 4)), r"\[2, 4\]"),
        (lambda net: net.preprocessing(), "pixels"),
        (lambda net: package.matmul(ONES, ONES), r"\[2, 3\]"),
        (lambda net: package.preprocess(ONES, 4), "uint8"),
        (lambda net: package.preprocess(np.zeros((4, 4, 3), np.uint8)[..., ::-1], 4), "ascontiguousarray"),
    ],
)
def test_every_failure_is_one_type_and_names_its_cause(net, mistake, words):
    with pytest.raises(package.Error, match=words):
        mistake(net)


@pytest.mark.parametrize(
    ("call", "layer"),
    [
        (lambda x, w, **on: package.matmul(x, w[0, 0, :1].repeat(10, 0), **on), None),
        (
            lambda x, w, **on: package.conv2d(x, w, w[:, 0, 0, 0], stride=2, padding=(0, 1, 2, 1), groups=2, **on),
            node("Conv", "x w b", strides=[2, 2], pads=[0, 1, 2, 1], group=2),
        ),
        (
            lambda x, w, **on: package.max_pool(x, (3, 2), **on),
            node("MaxPool", "x", kernel_shape=[3, 2], strides=[3, 2]),
        ),
        (
            lambda x, w, **on: package.average_pool(x, 3, stride=1, padding="same", **on),
            node("AveragePool", "x", kernel_shape=[3, 3], auto_pad="SAME_UPPER"),
        ),
        (lambda x, w, **on: package.resize(x, (5, 17), **on), node("Resize", "x - - size", mode="linear")),
    ],
)
def test_the_operations(tmp_path, device, call, layer, random):
    x, w = random.standard_normal((1, 4, 9, 10), np.float32), random.standard_normal((6, 2, 3, 3), np.float32)
    constants = {"w": w, "b": w[:, 0, 0, 0], "size": np.int64([1, 4, 5, 17]), "m": w[0, 0, :1].repeat(10, 0)}
    path = save(tmp_path / "m.onnx", [layer or node("MatMul", "x m")], x, **constants)
    expected = onnxruntime.InferenceSession(path).run(None, {"x": x})
    assert_close([call(x, w, context=package.Context(device))], expected)


def test_frames_as_opencv_gives_them(tmp_path, random):
    bgr = cv2.resize(random.integers(30, 226, (3, 4, 3), np.uint8), (64, 48))
    options = package.Preprocessing(antialias=False, channels_last=True, region=(8, 4, 32, 48))
    with_gaps, yv12 = np.pad(bgr, [(0, 0), (0, 5), (0, 0)])[:, :64], cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_YV12)
    for name, frame, picture in [("bgr", with_gaps, bgr), ("yv12", yv12, cv2.cvtColor(yv12, cv2.COLOR_YUV2BGR_YV12))]:
        expected = cv2.resize(picture[8:40, 4:52], (24, 16))[None, ..., ::-1]
        made = package.preprocess(frame, (16, 24), options, format=name, dtype=np.uint8)
        np.testing.assert_allclose(made.astype(int), expected, atol=1)
    assert package.to_frame([[0, 0], [24, 16]], (48, 64), (16, 24), options).tolist() == [[4, 8], [52, 40]]

    matrix = cv2.getRotationMatrix2D((32, 24), 30, 2)
    warped = package.warp_affine(bgr[None], matrix, (40, 50), channels_last=True)
    np.testing.assert_allclose(warped[0].astype(int), cv2.warpAffine(bgr, matrix, (50, 40)), atol=1)

    properties = {"Image.NominalPixelRange": "Normalized_1_1", "Image.BitmapPixelFormat": "Bgr8"}
    own = package.Network(classifier(tmp_path / "m.onnx", np.eye(3), properties=properties)).preprocessing()
    made = package.preprocess(bgr, (48, 64), dataclasses.replace(own, channels_last=True), format="bgr")
    np.testing.assert_allclose(made[0], bgr / 127.5 - 1, atol=1e-6)


def test_the_manuals_code_runs(digits, monkeypatch):
    monkeypatch.chdir(ROOT)
    blocks, names = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL), {}
    for block in blocks:
        exec(block, names)
    assert names["scores"].argmax() == 1
