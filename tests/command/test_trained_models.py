"""Trained models on real data. The files are not in the repository: see docs/testing.md."""

import cv2
import numpy as np
import onnxruntime
import pytest
from conftest import assert_close, open_the_batch_of_mnist, require_arithmetic
from PIL import Image
from tflite_writer import Writer, run_litert, schema


def on(device):
    return "--device", device, "--tuning-seconds", 0


def test_the_model_zoo_mnist_reads_9890_digits(tenon, models, mnist, tmp_path):
    name = open_the_batch_of_mnist(models / "onnx/mnist.onnx", tmp_path / "open.onnx")
    images, answers = mnist
    (scores,) = tenon.run(tmp_path / "open.onnx", {name: images})
    assert (scores.argmax(1) == answers).sum() == 9890
    (first,) = tenon.run(models / "onnx/mnist.onnx", {name: images[:1]})
    np.testing.assert_allclose(first, scores[:1], atol=1e-4 * np.abs(first).max())


def test_the_shipped_digit_model_reads_99_percent(tenon, digits, mnist):
    images, answers = mnist
    scores = np.concatenate([tenon.run(digits / "digits.onnx", {"digits": part})[0] for part in np.split(images, 10)])
    assert (scores.argmax(1) == answers).sum() >= 9900


@pytest.mark.parametrize(
    ("name", "shape"),
    [("version-slim-320", (1, 3, 240, 320)), ("yunet_n_dynamic", (1, 3, 96, 160)), ("yunet_n_dynamic", (2, 3, 64, 32))],
)
def test_face_detectors_match_onnx_runtime(tenon, models, name, shape, device):
    peer = onnxruntime.InferenceSession(models / f"onnx/{name}.onnx")
    inputs = {peer.get_inputs()[0].name: np.random.default_rng(0).random(shape, np.float32)}
    outputs = tenon.run(models / f"onnx/{name}.onnx", inputs, *on(device))
    for actual, expected in zip(outputs, peer.run(None, inputs), strict=True):
        np.testing.assert_allclose(actual, expected, rtol=0, atol=2e-4 * np.abs(expected).max() + 1e-7)


@pytest.mark.parametrize(("name", "tolerance"), [("mnist", 2e-4), ("SqueezeNet_fp16", 2e-3)])  # a half has 11 bits
def test_classifiers_match_onnx_runtime(tenon, models, name, tolerance, device):
    peer = onnxruntime.InferenceSession(models / f"onnx/{name}.onnx")
    (port,) = peer.get_inputs()
    inputs = {port.name: np.random.default_rng(0).random(port.shape).astype("f2" if "16" in port.type else "f4")}
    assert_close(tenon.run(models / f"onnx/{name}.onnx", inputs, *on(device)), peer.run(None, inputs), tolerance)


def with_float_weights(path, copy):
    """LiteRT quantises the activations beside int8 weights, so its answer is less exact than the one to be checked."""
    w = Writer()
    w.model = schema.ModelT.InitFromPackedBuf(path.read_bytes())
    for tensor in w.model.subgraphs[0].tensors:
        if tensor.type == schema.TensorType.INT8:
            buffer, scales = w.model.buffers[tensor.buffer], tensor.quantization.scale
            values = np.moveaxis(
                buffer.data.view(np.int8).reshape(tensor.shape), tensor.quantization.quantizedDimension, -1
            )
            buffer.data = (
                np.moveaxis(values * scales, -1, tensor.quantization.quantizedDimension).ravel().view(np.uint8)
            )
            tensor.type, tensor.quantization = schema.TensorType.FLOAT32, None
    return w.save(copy)


@pytest.mark.parametrize(
    "name", ["face_detection_short_range", "kws_ref_model_float32", "pretrainedResnet", "vww_96_float"]
)
def test_tflite_models_match_litert(tenon, models, tmp_path, name, device):
    path = models / f"tflite/{name}.tflite"
    (port,) = tenon.json("inspect", path)["inputs"]
    inputs = {port["name"]: np.random.default_rng(0).random(port["shape"], np.float32)}
    expected = run_litert(with_float_weights(path, tmp_path / "float.tflite"), inputs)
    assert_close(tenon.run(path, inputs, "--float-activations", *on(device)), expected, 2e-4)


def test_yolo_matches_opencv(tenon, models, device):
    cfg = models / "darknet/yolo-fastest-1.1.cfg"
    peer = cv2.dnn.readNetFromDarknet(str(cfg), str(cfg.with_suffix(".weights")))
    image = cv2.dnn.blobFromImage(cv2.imread(str(models / "photos/pets.jpg")), 1 / 255, (320, 320), swapRB=True)
    peer.setInput(image)
    # Its batch norms have another epsilon than the fork that trained this.
    assert_close(tenon.run(cfg, {"input": image}, *on(device)), peer.forward(["conv_120", "conv_129"]), 1e-3)


@pytest.mark.parametrize(
    ("photo", "answers"),
    [
        ("pets.jpg", [("dog", 0.82, [119, 45, 243, 287]), ("dog", 0.67, [350, 165, 494, 369])]),
        ("cat_720p.jpg", [("cat", 0.80, [96, 39, 1046, 720])]),
    ],
)
def test_yolo_finds_the_pets(tenon, models, photo, answers, device):
    flags = ("--labels", models / "labels/coco.names", "--threshold", 0.5, *on(device))
    report = tenon.json("detect", models / "darknet/yolo-fastest-1.1.cfg", models / "photos" / photo, *flags)
    assert [(one["label"], one["score"], one["box"]) for one in report["detections"]] == [
        (label, pytest.approx(score, abs=0.01), pytest.approx(box, abs=2)) for label, score, box in answers
    ]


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


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_resnet50_in_16_bits_keeps_its_top_class_on_the_cpu(tenon, models, resnet50, precision):
    require_arithmetic(tenon, precision)
    for photo in sorted((models / "photos").iterdir()):
        exact, narrow = (
            tenon.json("classify", resnet50, photo, *flags)["classes"][0] for flags in [(), ("--precision", precision)]
        )
        assert narrow["class"] == exact["class"], photo
    assert f"in {precision}" in tenon.last.stderr


def test_a_classifier_of_raw_pixels_stays_in_range_in_16_bits_as_fp16(tenon, models):
    """Its tensors reach the thousands, and Winograd's transforms magnify those."""
    require_arithmetic(tenon, "fp16")
    flags = (models / "onnx/SqueezeNet_fp16.onnx", models / "photos/parrot.jpg", "--mean", "123,117,104", "--std", "1")
    exact, halved = (tenon.json("classify", *flags, *more)["classes"][0] for more in [(), ("--precision", "fp16")])
    assert (halved["class"], halved["score"]) == (exact["class"], pytest.approx(exact["score"], abs=0.01))


@pytest.mark.parametrize(("extras", "tolerance"), [("off", 0.01), ("on", 0.02)], ids=["storage", "arithmetic"])
def test_resnet50_in_fp16_keeps_its_top_class(tenon, models, resnet50, gpu, extras, tolerance):
    """Multiplying in halves rounds short sums too, where storing in halves rounds only each layer's result."""
    for photo in sorted((models / "photos").iterdir()):
        exact, halved = (
            tenon.json("classify", resnet50, photo, *flags, environment={"TENON_GPU_EXTRAS": extras})["classes"][0]
            for flags in [(), (*on(gpu), "--precision", "fp16")]
        )
        expected = exact["class"], pytest.approx(exact["score"], abs=tolerance)
        assert (halved["class"], halved["score"]) == expected, photo
    assert "on fp16 storage" in tenon.last.stderr
