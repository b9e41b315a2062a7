"""The command's contract: arguments, files, messages and exit status."""

import cv2
import numpy as np
import onnx
import onnx.parser
import pytest
from PIL import Image, ImageOps

PIXELS = ("--pixels", "0..1")


def save_model(folder, text):
    path = folder / "model.onnx"
    onnx.save(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> {text}'), path)
    return path


@pytest.fixture
def subtraction(tmp_path):
    return save_model(tmp_path, "g (float[2] a, float[2] b) => (float[2] d, int64[1] s) { d = Sub(a, b) s = Shape(d) }")


@pytest.fixture
def mean_colour(tmp_path):
    return save_model(
        tmp_path, "g (float[N,3,8,8] x) => (float[N,3] y) { y = ReduceMean<axes = [2, 3], keepdims = 0>(x) }"
    )


def test_run_writes_outputs_in_order_with_their_types(tenon, subtraction):
    difference, shape = tenon.run(subtraction, {"b": np.float32([1, 2]), "a": np.float64([5, 5])})
    assert (difference.tolist(), difference.dtype) == ([4, 3], np.float32)
    assert (shape.tolist(), shape.dtype) == ([2], np.int64)


def test_input_takes_one_value_and_needs_no_name(tenon, subtraction, tmp_path):
    np.save(tmp_path / "lr=1 é.npy", np.float32([3, 1]))
    np.save(tmp_path / "b.npy", np.float32([1, 1]))
    folder = tmp_path / "new/folder"
    tenon("run", "--input", tmp_path / "lr=1 é.npy", "--input", tmp_path / "b.npy", subtraction, "--output-dir", folder)
    assert np.load(folder / "output_0.npy").tolist() == [2, 0]


def test_a_model_may_have_no_input(tenon, tmp_path):
    model = save_model(tmp_path, "g () => (float y) { y = Constant<value_float = 2.5>() }")
    assert tenon.run(model, {}) == [2.5]


def test_an_input_may_be_float64_in_fortran_order_with_no_batch(tenon, mean_colour):
    image = np.random.default_rng(0).random((1, 3, 8, 8), np.float32)
    (expected,) = tenon.run(mean_colour, {"x": image})
    assert np.array_equal(tenon.run(mean_colour, {"x": np.asfortranarray(image[0], np.float64)})[0], expected)


def test_any_tensor_can_be_asked_for_by_name(tenon, tmp_path):
    text = "g (float[2] x) => (float[2] y) { a = Neg(x) b = Relu(a) c = Det(b) y = Neg(c) }"
    model, inputs = save_model(tmp_path, text), {"x": np.float32([1, -2])}
    message = tenon("inspect", model, status=1).stderr
    assert "lacks: Det. Export it without them" in message
    assert "or stop before them: the first reads 'b'" in message
    assert np.array_equal(
        tenon.run(model, inputs, "--output", "b", "--output", "a", "--output", "x"), [[0, 2], [-1, 2], [1, -2]]
    )
    assert "no tensor or layer called 'z'" in tenon("inspect", model, "--output", "z", status=1).stderr


def test_bad_input_is_named_and_writes_nothing(tenon, subtraction, tmp_path):
    np.save(tmp_path / "x.npy", np.zeros(3, np.float32))
    run = ("run", subtraction, "--output-dir", tmp_path / "out")
    for flags, message in [
        (("--input", f"a={tmp_path}/x.npy"), "must be float32 [2], but was given float32 [3]"),
        (("--input", f"z={tmp_path}/x.npy"), "no input called 'z'"),
        (("--input", "lost.npy"), "lost.npy"),
        ((), "input 'a' (float32 [2]) was not given"),
        (("--device", "vulkan:99"), "'vulkan:99' is not available"),
        (("--precision", "fp16"), "no fp16 arithmetic"),
    ]:
        assert message in tenon(*run, *flags, status=1).stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "arguments", [(), ("fly",), ("run",), ("devices", "--threads", "-2"), ("bench", "m", "--seconds", "soon")]
)
def test_bad_usage_exits_with_2(tenon, arguments):
    tenon(*arguments, status=2)


def test_devices_follows_the_cap(tenon):
    cpu, *others = tenon.json("devices", environment={"TENON_ISA": "scalar"})["devices"]
    assert (cpu["name"], cpu["available"]) == ("cpu", True)
    assert "scalar kernels" in cpu["description"]
    assert all(device["description"] for device in others)
    assert "TENON_ISA" in tenon("devices", status=1, environment={"TENON_ISA": "mmx"}).stderr


def test_inspect_counts_macs_and_says_what_runs_each_layer(tenon, digits):
    report = tenon.json("inspect", digits / "digits.onnx", "--device", "reference")
    assert report["macs"] == 9 * (28**2 * 16 + 14**2 * (16 * 32 + 32 * 32) + 7**2 * 32 * 64) + 576 * 10
    assert report["layers"][0]["operations"] == ["Conv", "Relu"]
    assert {layer["device"] for layer in report["layers"]} == {"reference"}
    assert tenon.json("inspect", digits / "digits.onnx", "--shape", "4x1x28x28")["macs"] == 4 * report["macs"]
    first = report["layers"][0]
    assert (first["input_shape"], first["shape"], first["parameters"]) == ([1, 1, 28, 28], [1, 16, 28, 28], 160)
    assert report["weight_bytes"] >= 4 * report["parameters"]
    assert report["peak_bytes"] == report["weight_bytes"] + report["arena_bytes"] + 4 * (28 * 28 + 10)
    assert (
        tenon.json("inspect", digits / "digits.onnx", "--output", first["tensor"])["outputs"][0]["shape"]
        == first["shape"]
    )
    assert "Conv+Relu" in tenon("inspect", digits / "digits.onnx").stdout


@pytest.mark.parametrize(
    ("flag", "tight", "ample"), [("--max-layers", 3, 100), ("--max-extent", 20, 5000), ("--max-bytes", "100KB", "20MB")]
)
def test_a_limit_can_be_moved(tenon, digits, flag, tight, ample):
    assert flag in tenon("inspect", digits / "digits.onnx", flag, tight, status=1).stderr
    tenon("inspect", digits / "digits.onnx", flag, ample)


def test_names_from_a_file_cannot_steer_the_terminal(tenon, mean_colour):
    model = onnx.load(mean_colour)
    model.graph.node[0].name = "\x1b[2Jlayer"
    onnx.save(model, mean_colour)
    assert "?[2Jlayer" in tenon("inspect", mean_colour).stdout


def test_classify_normalises_in_either_range(tenon, mean_colour, tmp_path):
    Image.new("RGB", (30, 20), (51, 204, 102)).save(tmp_path / "green.png")
    logits = (np.array([0.2, 0.8, 0.4]) - [0.2, 0.2, 0.6]) / 0.5
    for mean, deviation in [("0.2,0.2,0.6", "0.5"), ("51,51,153", "127.5")]:
        report = tenon.json("classify", mean_colour, tmp_path / "green.png", "--mean", mean, "--std", deviation)
        assert [entry["class"] for entry in report["classes"]] == [1, 0, 2]
        assert report["classes"][0]["score"] == pytest.approx(np.exp(logits[1]) / np.exp(logits).sum(), abs=1e-5)


@pytest.mark.parametrize(
    "labels", [b"red\ngreen\nblue", b"\xef\xbb\xbfred \r\ngreen\r\nblue\r\n\r\n", b"background\nred\ngreen\nblue\n"]
)
def test_classify_reads_labels_as_people_save_them(tenon, mean_colour, tmp_path, labels):
    Image.new("RGB", (8, 8), "red").save(tmp_path / "red.bmp")
    (tmp_path / "labels.txt").write_bytes(labels)
    report = tenon.json("classify", mean_colour, tmp_path / "red.bmp", *PIXELS, "--labels", tmp_path / "labels.txt")
    assert report["classes"][0]["label"] == "red"


@pytest.mark.parametrize("orientation", range(1, 9))
def test_classify_turns_a_photo_the_right_way_up(tenon, tmp_path, orientation):
    model = save_model(tmp_path, "g (float[1,1,2,2] x) => (float[1,4] y) { y = Flatten(x) }")
    exif = Image.Exif()
    exif[0x112] = orientation
    quarters = Image.fromarray(np.kron([[0, 80], [160, 240]], np.ones((16, 16))).astype(np.uint8))
    quarters.save(tmp_path / "photo.jpg", exif=exif)
    upright = np.array(ImageOps.exif_transpose(Image.open(tmp_path / "photo.jpg")))[8::16, 8::16]
    ranking = [entry["class"] for entry in tenon.json("classify", model, tmp_path / "photo.jpg", *PIXELS)["classes"]]
    assert ranking == np.argsort(upright.ravel())[::-1].tolist()


def test_every_form_of_a_picture_gives_the_same_scores(tenon, tmp_path):
    model = save_model(tmp_path, "g (float[1,3,4,4] x) => (float[1,48] y) { y = Flatten(x) }")

    def scores(name):
        return tenon.json("classify", model, tmp_path / name, *PIXELS, "--top", 48)["classes"]

    pixels = np.random.default_rng(0).integers(0, 256, (12, 20, 3), np.uint8)
    colour, gray = Image.fromarray(pixels), Image.fromarray(pixels[..., 0])
    for picture, name in [
        (colour, "clean.png"),
        (colour, "a.bmp"),
        (colour.convert("RGBA"), "alpha.png"),
        (colour.quantize(), "palette.png"),
        (gray, "gray.jpg"),
        (gray.convert("RGB"), "gray.png"),
    ]:
        picture.save(tmp_path / name)
    cv2.imwrite(str(tmp_path / "deep.png"), pixels[..., ::-1] * np.uint16(257))
    colour.save(tmp_path / "baseline.jpg")
    colour.save(tmp_path / "progressive.jpg", progressive=True)
    Image.open(tmp_path / "gray.jpg").convert("RGB").save(tmp_path / "gray.png")
    colour.quantize().convert("RGB").save(tmp_path / "few colours.png")
    assert scores("clean.png") == scores("a.bmp") == scores("alpha.png") == scores("deep.png")
    assert scores("palette.png") == scores("few colours.png")
    assert scores("progressive.jpg") == scores("baseline.jpg")
    # Two decoders of one JPEG differ by a level here and there.
    by_class = [
        [one["score"] for one in sorted(scores(name), key=lambda one: one["class"])]
        for name in ("gray.jpg", "gray.png")
    ]
    assert by_class[0] == pytest.approx(by_class[1], rel=0.01)


def test_classify_names_what_does_not_fit(tenon, mean_colour, digits, tmp_path):
    (tmp_path / "labels.txt").write_text("one\ntwo\n")
    photo = digits / "sample.png"
    assert "as a picture" in tenon("classify", mean_colour, tmp_path / "labels.txt", status=1).stderr
    mismatch = tenon("classify", mean_colour, photo, *PIXELS, "--labels", tmp_path / "labels.txt", status=1)
    assert "has 2 labels, but the model has 3 classes" in mismatch.stderr


def test_the_examples_work(tenon, digits):
    assert "xor = [0, 1, 1, 0]" in tenon(program="matrix-math").stdout
    assert "Read: 3141592687\n" in tenon(digits / "digits.onnx", digits / "sample.png", program="read-digits").stdout
