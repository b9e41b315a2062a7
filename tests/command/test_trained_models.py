"""Trained models on real data. The files are not in the repository: see docs/testing.md."""

import gzip

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image


@pytest.fixture
def mnist(models):
    def read(kind, header):
        (path,) = (models / "mnist").glob(f"t10k-{kind}*.gz")
        return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header)

    return read("images", 16).reshape(-1, 1, 28, 28).astype(np.float32) / 255, read("labels", 8)


def test_the_model_zoo_mnist_reads_9890_digits(tenon, models, mnist, tmp_path):
    # Its batch is fixed at 1, in the input and in one Reshape. Opening both takes one run, not 10,000.
    model = onnx.load(models / "onnx/mnist.onnx")
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    (image,) = [port for port in model.graph.input if port.name not in weights]
    image.type.tensor_type.shape.dim[0].dim_param = "batch"
    (flatten,) = [node for node in model.graph.node if node.op_type == "Reshape" and node.input[0] not in weights]
    weights[flatten.input[1]].CopyFrom(onnx.numpy_helper.from_array(np.int64([-1, 256]), flatten.input[1]))
    onnx.save(model, tmp_path / "open.onnx")
    images, answers = mnist
    (scores,) = tenon.run(tmp_path / "open.onnx", {image.name: images})
    assert (scores.argmax(1) == answers).sum() == 9890
    (first,) = tenon.run(models / "onnx/mnist.onnx", {image.name: images[:1]})
    np.testing.assert_allclose(first, scores[:1], atol=1e-4 * np.abs(first).max())


def test_the_shipped_digit_model_reads_99_percent(tenon, digits, mnist):
    images, answers = mnist
    scores = np.concatenate([tenon.run(digits / "digits.onnx", {"digits": part})[0] for part in np.split(images, 10)])
    assert (scores.argmax(1) == answers).sum() >= 9900


@pytest.mark.parametrize(
    ("name", "shape"),
    [("version-slim-320", (1, 3, 240, 320)), ("yunet_n_dynamic", (1, 3, 96, 160)), ("yunet_n_dynamic", (2, 3, 64, 32))],
)
def test_face_detectors_match_onnx_runtime(tenon, models, name, shape):
    peer = onnxruntime.InferenceSession(models / f"onnx/{name}.onnx")
    inputs = {peer.get_inputs()[0].name: np.random.default_rng(0).random(shape, np.float32)}
    for actual, expected in zip(tenon.run(models / f"onnx/{name}.onnx", inputs), peer.run(None, inputs), strict=True):
        np.testing.assert_allclose(actual, expected, rtol=0, atol=2e-4 * np.abs(expected).max() + 1e-7)


def test_a_half_precision_classifier_names_the_parrot(tenon, models, device):
    labels = models / "labels/imagenet_labels.txt"
    flags = ("--labels", labels, "--mean", "123,117,104", "--std", "1", "--device", device)  # it comes from Caffe
    report = tenon.json("classify", models / "onnx/SqueezeNet_fp16.onnx", models / "photos/parrot.jpg", *flags)
    assert report["classes"][0]["label"] == "macaw"


def test_resnet50_gives_the_top_five_of_onnx_runtime(tenon, models, resnet50, device):
    peer = onnxruntime.InferenceSession(resnet50)
    photos = sorted((models / "photos").iterdir())
    assert photos
    for photo in photos:
        pixels = np.asarray(Image.open(photo).convert("RGB").resize((224, 224))) / 255
        image = ((pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).transpose(2, 0, 1)[None]
        inputs = {"image": image.astype(np.float32)}
        (actual,), (expected,) = tenon.run(resnet50, inputs, "--device", device), peer.run(None, inputs)
        assert np.argsort(-actual[0])[:5].tolist() == np.argsort(-expected[0])[:5].tolist(), photo


def test_resnet50_names_the_parrot_in_the_command_and_in_the_example(tenon, models, resnet50, device):
    photo, labels = models / "photos/parrot.jpg", resnet50.with_suffix(".txt")
    assert (
        tenon.json("classify", resnet50, photo, "--labels", labels, "--device", device)["classes"][0]["label"]
        == "macaw"
    )
    assert tenon(resnet50, photo, labels, program="classify-photo").stdout.splitlines()[0].endswith("macaw")
