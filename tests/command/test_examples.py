"""The manual's whole programs, on small models whose answers are plain to see."""

import re
import subprocess

import cv2
import numpy as np
import pytest
from onnx import helper
from onnx_writer import classifier, node, save
from PIL import Image
from tflite_writer import run_litert

FROM_0_TO_1 = {"Image.NominalPixelRange": "Normalized_0_1"}


@pytest.fixture
def colours(tmp_path):
    """Its classes are red, green and blue."""
    return classifier(tmp_path / "colours.onnx", np.eye(3), properties=FROM_0_TO_1)


@pytest.fixture
def photo(tmp_path):
    """Green, with a blue quarter at its right."""
    pixels = np.full((60, 120, 3), [0, 255, 0], np.uint8)
    pixels[:, 90:] = [0, 0, 255]
    Image.fromarray(pixels).save(tmp_path / "photo.png")
    return tmp_path / "photo.png"


def test_classify(tenon, tmp_path, photo):
    nodes = [node("ReduceMean", "x", axes=[2, 3], keepdims=0)]
    model = save(tmp_path / "m.onnx", nodes, np.zeros((1, 3, 224, 224), np.float32), properties=FROM_0_TO_1)
    assert tenon(model, photo, program="classify-photo").stdout.splitlines()[0].endswith("class 1")


def test_classify_in_c(tenon, colours, photo):
    *steps, answer = tenon(colours, photo, program="classify-in-c").stdout.splitlines()
    assert (answer, any(step.startswith("Gemm on cpu: ") for step in steps)) == ("class 1 ", True)
    assert "missing.onnx" in tenon("missing.onnx", photo, program="classify-in-c", status=1).stderr


def test_segment(tenon, tmp_path, photo):
    nodes = [node("AveragePool", "x", kernel_shape=[2, 2], strides=[2, 2])]
    model = save(tmp_path / "m.onnx", nodes, np.zeros((1, 3, 16, 16), np.float32), properties=FROM_0_TO_1)
    assert tenon(model, photo, program="segment-photo").stdout.splitlines() == [
        "class 1 has 5400 pixels, from 0, 0 to 89, 59",
        "class 2 has 1800 pixels, from 90, 0 to 119, 59",
    ]


def test_camera_loop(tenon, colours):
    pictures = [np.full((48, 64, 3), 200 * np.eye(3)[colour], np.uint8) for colour in (2, 2, 0, 0, 0, 1)]
    stream = b"".join(cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420).tobytes() for picture in pictures)
    said = subprocess.check_output([tenon.bin / "camera-loop", colours, "64", "48"], input=stream)
    assert said.splitlines() == [b"frame 0: class 2", b"frame 2: class 0", b"frame 5: class 1"]


def test_gpu_pipeline(tenon, colours, photo, gpu):
    said = tenon(gpu, colours, photo, program="gpu-pipeline").stdout
    assert said == f"class 1 on {gpu}:0. Uploads: 1. Downloads: 1.\n"


def test_own_operator(tenon, tmp_path):
    x = np.linspace(-2, 2, 12, dtype=np.float32).reshape(3, 4)
    np.save(tmp_path / "x.npy", x)
    nodes = [node("Neg", "x", "n"), helper.make_node("Snake", ["n"], ["y"], domain="com.example", alpha=3.0)]
    tenon(save(tmp_path / "m.onnx", nodes, x), tmp_path / "x.npy", tmp_path / "y.npy", program="own-operator")
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), -x + np.sin(3 * x) ** 2 / 3, atol=1e-6)


def landmarks_by_litert_and_opencv(detector, mesh, photo):
    """Of the likeliest face in a square photo."""
    scale = len(photo) / 128
    small = np.float32(Image.fromarray(photo).resize((128, 128), Image.BILINEAR))
    pairs, scores = run_litert(detector, {"input": small[None] / 127.5 - 1})
    cells = [(step, y, x) for step in (8, 16) for y, x in np.ndindex(128 // step, 128 // step)]
    anchors = [(step * (x + 0.5), step * (y + 0.5)) for step, y, x in cells for _ in range(2 if step == 8 else 6)]
    best = pairs[0, scores.argmax()].reshape(8, 2)
    centre, _, first_eye, second_eye, *_ = (best + anchors[scores.argmax()]) * scale - 0.5
    degrees = np.degrees(np.arctan2(*(second_eye - first_eye)[::-1]))
    align = cv2.getRotationMatrix2D(tuple(centre), degrees, 192 / (1.5 * best[1, 0] * scale))
    align[:, 2] += 95.5 - centre
    face = cv2.warpAffine(np.float32(photo), align, (192, 192), borderMode=cv2.BORDER_REPLICATE)
    points = run_litert(mesh, {"input_1": face[None] / 255})[0].reshape(-1, 3)[[33, 263, 1, 152], :2]
    return cv2.transform(points[None] - 0.5, cv2.invertAffineTransform(align))[0] + 0.5


@pytest.mark.parametrize("degrees", [0, 25])
def test_face_landmarks(tenon, models, tmp_path, degrees):
    detector, mesh = (models / f"tflite/face_{name}.tflite" for name in ("detection_short_range", "landmark"))
    if not mesh.exists():
        pytest.skip(f"{mesh} is not there")
    photo = Image.open(models / "poses/squat.bmp").rotate(degrees, center=(270, 200)).crop((170, 100, 370, 300))
    photo.save(tmp_path / "face.png")
    said = tenon(detector, mesh, tmp_path / "face.png", program="face-landmarks").stdout
    expected = landmarks_by_litert_and_opencv(detector, mesh, np.asarray(photo))
    np.testing.assert_allclose(np.float64(re.findall(r" at (\S+), (\S+)", said)), expected, rtol=0, atol=0.25)
