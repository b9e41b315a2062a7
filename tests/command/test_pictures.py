"""How classify and quantize learn to feed a model, and the pictures and labels that they are given."""

import io
import json
import struct
import zipfile

import flatbuffers
import numpy as np
import pytest
from onnx_writer import classifier, node, save
from PIL import Image
from test_meanings import scaled
from tflite_writer import Writer, filled

f32 = np.float32
ORANGE = (255, 102, 0)


@pytest.fixture
def photo(tmp_path):
    Image.new("RGB", (32, 32), ORANGE).save(tmp_path / "photo.png")
    return tmp_path / "photo.png"


def echo(folder, **properties):
    """A sigmoid of a hundredth of each channel, so that the scores tell what it was fed."""
    return classifier(folder / "echo.onnx", np.eye(3) / 100, last=[node("Sigmoid", "scores")], properties=properties)


def fed(report):
    scores = np.array([one["score"] for one in sorted(report["classes"], key=lambda one: one["class"])])
    return 100 * np.log(scores / (1 - scores))


@pytest.mark.parametrize(
    ("properties", "flags", "expected", "source"),
    [
        (
            {"Image.BitmapPixelFormat": "Bgr8", "Image.NominalPixelRange": "NominalRange_0_255"},
            [],
            [0, 102, 255],
            "metadata",
        ),
        ({"image.nominalpixelrange": "normalized_1_1"}, [], [1, -0.2, -1], "metadata"),
        (
            {"Image.BitmapPixelFormat": "Bgr8", "pixel_mean": "[5, 2, 1]", "pixel_std": "[2]"},
            [],
            [-0.5, 50, 125],
            "metadata",
        ),
        ({"author": "Ultralytics", "task": "classify"}, [], [1, 0.4, 0], "metadata"),
        ({"Image.NominalPixelRange": "Normalized_0_1"}, ["--pixels", "0..255", "--bgr"], [0, 102, 255], "flags"),
        ({"Image.BitmapPixelFormat": "Bgr8"}, ["--pixels", "-1..1"], [-1, -0.2, 1], "flags"),
        ({}, ["--pixels", "imagenet"], [2.249, -0.25, -1.804], "flags"),
    ],
)
def test_pixels_follow_the_flags_and_then_the_file(tenon, tmp_path, photo, properties, flags, expected, source):
    report = tenon.json("classify", echo(tmp_path, **properties), photo, *flags)
    np.testing.assert_allclose(fed(report), expected, atol=2e-3)
    assert (report["input"]["source"], report["added_softmax"]) == (source, False)


def test_where_nothing_says_each_convention_is_shown(tenon, tmp_path, photo):
    lines = tenon("classify", echo(tmp_path), photo, status=1).stderr.splitlines()
    best = {line.split("  ")[0]: line.split()[-1] for line in lines if line.startswith("--pixels")}
    conventions = [f"--pixels {name}" for name in ("imagenet", "0..1", "-1..1", "0..255")]
    assert best == dict.fromkeys(conventions, "0") | {f"{flag} --bgr": "2" for flag in conventions}
    assert "does not say how its pixels are scaled" in lines[-1]
    damaged = tenon("classify", echo(tmp_path, pixel_mean="[1,", pixel_std="[1]"), photo, status=1).stderr
    assert "cannot read its image properties: it is cut off" in damaged


def test_a_softmax_is_added_only_to_logits(tenon, tmp_path, photo):
    def scores(bias, last=(), **keywords):
        model = classifier(tmp_path / "m.onnx", np.zeros((3, len(bias))), bias, last, **keywords)
        return [
            round(one["score"], 2)
            for one in tenon.json("classify", model, photo, "--pixels", "0..1", "--top", 2)["classes"]
        ]

    assert scores([0.3, 0.2]) == [0.52, 0.48]
    assert scores([0.6, 0.4]) == [0.6, 0.4]
    assert scores([4.6, 3] + [-6] * 78, [node("Sigmoid", "scores", "s"), node("Flatten", "s")]) == [0.99, 0.95]
    assert scores(
        [0.6, 0.4], [node("QuantizeLinear", "scores s z")], result=np.uint8, s=f32(1 / 255), z=np.uint8(0)
    ) == [0.6, 0.4]


def tflite_metadata(mean, deviation, labels):
    b = flatbuffers.Builder()

    def record(fields, byte=None):
        b.StartObject(max(fields) + 3)
        for field, offset in fields.items():
            b.PrependUOffsetTRelativeSlot(field, offset, 0)
        if byte:
            b.PrependUint8Slot(*byte, 0)
        return b.EndObject()

    def list_of(offset):
        b.StartVector(4, 1, 4)
        b.PrependUOffsetTRelative(offset)
        return b.EndVector()

    options = record({0: b.CreateNumpyVector(f32(mean)), 1: b.CreateNumpyVector(f32(deviation))})
    inputs = list_of(record({4: list_of(record({1: options}, byte=(0, 1)))}))
    outputs = list_of(record({6: list_of(record({0: b.CreateString(labels)}, byte=(2, 2)))}))
    b.Finish(record({3: list_of(record({2: inputs, 3: outputs}))}), b"M001")
    return np.frombuffer(b.Output(), np.uint8)


def tflite_echo(folder, metadata=None, dtype=f32, **fields):
    w = Writer()
    x = w.input(np.zeros((1, 1, 1, 3), dtype), **fields)
    w.output("LOGISTIC", w.step("MUL", x if dtype == f32 else w.step("DEQUANTIZE", x), f32([0.01]), options="Mul"))
    if metadata is not None:
        w.model.metadata = [filled("Metadata", name="TFLITE_METADATA", buffer=len(w.model.buffers))]
        w.model.buffers.append(filled("Buffer", data=metadata))
    return w.save(folder / "echo.tflite")


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_tflite_metadata_and_zipped_labels(tenon, tmp_path, photo, compression):
    model = tflite_echo(tmp_path, tflite_metadata([5, 2, 1], [2], "names.txt"))
    with zipfile.ZipFile(model, "a", compression) as archive:
        archive.writestr("other.txt", "a\nb\nc\n")
        archive.writestr("names.txt", "rouge\r\nvert\r\nbleu foncé\r\n")
    report = tenon.json("classify", model, photo)
    np.testing.assert_allclose(fed(report), [125, 50, -0.5], atol=2e-3)
    assert [one["label"] for one in report["classes"]] == ["rouge", "vert", "bleu foncé"]
    assert report["labels"] == str(model)


@pytest.mark.parametrize("level", [0, 1, 9])
@pytest.mark.parametrize("spell", [str, json.dumps])
def test_ultralytics_settings_in_a_tflite_file(tenon, tmp_path, photo, spell, level):
    names = {0: 'it\'s "odd": {a, b}', 1: "café \U0001f989", 2: "back\\slash"}
    filler = "".join(
        np.random.default_rng(1).choice(["ab", "cde", "f" * 300, "g, "], 5000)
    )  # for long matches and codes
    model = tflite_echo(tmp_path)
    with zipfile.ZipFile(model, "a", zipfile.ZIP_DEFLATED, compresslevel=level) as archive:
        archive.writestr(
            "metadata.json", spell({"notes": filler, "author": "Ultralytics", "imgsz": [1, 1], "names": names})
        )
    report = tenon.json("classify", model, photo)
    np.testing.assert_allclose(fed(report), [1, 0.4, 0], atol=2e-3)
    assert {one["class"]: one["label"] for one in report["classes"]} == names


@pytest.mark.parametrize(
    ("scale", "zero_point", "expected"),
    [
        (1 / 255, -128, [1, 0.4, 0]),
        (1 / 128, 0, [0.99, -0.2, -1]),
        (1, -128, ORANGE),
        (0.01865845, -14, [2.25, -0.25, -1.8]),
    ],
)
def test_the_range_of_a_quantised_input_tells_its_convention(tenon, tmp_path, photo, scale, zero_point, expected):
    report = tenon.json("classify", tflite_echo(tmp_path, dtype=np.int8, **scaled(scale, zero_point)), photo)
    np.testing.assert_allclose(fed(report), expected, atol=0.015)
    assert report["input"]["source"] == "quantization"
    tenon("classify", tflite_echo(tmp_path, dtype=np.int8, **scaled(0.0125, 3)), photo, status=1)


@pytest.fixture
def quarters(tenon, tmp_path):
    """Classifies a picture by its brightest quarter, in reading order."""
    nodes = [node("ReduceMean", "x", "m", axes=[1]), node("Flatten", "m")]
    model = save(tmp_path / "quarters.onnx", nodes, np.zeros((1, 3, 2, 2), f32))
    return lambda *arguments, **keywords: tenon("classify", model, *arguments, "--pixels", "0..1", "--json", **keywords)


def best(done):
    return json.loads(done.stdout)["classes"][0]["class"]


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_every_exif_orientation(quarters, tmp_path, suffix):
    pixels = np.zeros((32, 32, 3), np.uint8)
    pixels[:16, 16:] = 255
    for orientation, expected in enumerate([1, 0, 2, 3, 2, 3, 1, 0], start=1):
        exif = Image.Exif()
        exif[0x112] = orientation
        Image.fromarray(pixels).save(path := tmp_path / f"photo.{suffix}", exif=exif)
        if suffix == "jpg":
            path.write_bytes(path.read_bytes().replace(b"\xff\xe1", b"\xff\xff\xff\xe1", 1))  # padding is allowed
        assert best(quarters(path)) == expected


def test_the_colour_of_a_clear_pixel_counts_for_nothing(quarters, tmp_path):
    pixels, path, results = np.zeros((32, 32, 4), np.uint8), tmp_path / "photo.png", set()
    pixels[:, :16] = [40, 40, 40, 255]
    for hidden in (0, 130, 255):
        pixels[:16, 16:, :3] = hidden
        Image.fromarray(pixels).save(path)
        results.add(quarters(path).stdout)
    pixels[:, 16:, :3] = 7
    Image.fromarray(pixels[..., :3]).save(path, transparency=(7, 7, 7))
    assert results == {quarters(path).stdout}

    pixels[...] = [255, 255, 255, 0]
    pixels[16:, :16, 3] = 255
    Image.fromarray(pixels).save(path)
    assert "give --background black" in quarters(path, status=1).stderr
    assert best(quarters(path, "--background", "black")) == 2


@pytest.mark.parametrize(
    ("suffix", "options"), [("png", {}), ("bmp", {}), ("ppm", {}), ("jpg", {}), ("jpg", {"progressive": True})]
)
def test_a_cut_off_picture_is_refused(quarters, tmp_path, suffix, options):
    path = tmp_path / f"photo.{suffix}"
    Image.fromarray(np.random.default_rng(1).integers(0, 256, (64, 64, 3), np.uint8)).save(path, **options)
    whole = path.read_bytes()
    quarters(path)
    for kept in (len(whole) // 3, len(whole) * 9 // 10, len(whole) - 20):
        path.write_bytes(whole[:kept])
        assert "cut off" in quarters(path, status=1).stderr


def test_the_size_of_a_picture_is_checked_from_its_header(quarters, tmp_path, photo):
    assert "32x32 pixels, which is past the limit of 1000" in quarters(photo, "--max-pixels", 1000, status=1).stderr
    Image.new("RGB", (16, 16)).save(file := io.BytesIO(), "JPEG")
    data = bytearray(file.getvalue())
    at = data.find(b"\xff\xc0") + 5
    for side, message in ((24000, "raise --max-pixels"), (10000, "cut off")):
        data[at : at + 4] = struct.pack(">HH", side, side)
        (tmp_path / "huge.jpg").write_bytes(data)
        assert message in quarters(tmp_path / "huge.jpg", status=1).stderr


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_labels_that_are_not_utf8_are_refused(quarters, tmp_path, photo, encoding):
    (tmp_path / "labels.txt").write_bytes("café\nthé\neau\nlait\n".encode(encoding))
    assert "labels.txt' is not UTF-8" in quarters(photo, "--labels", tmp_path / "labels.txt", status=1).stderr


def test_quantize_does_not_guess_and_notes_what_it_used(tenon, tmp_path, photo):
    (folder := tmp_path / "photos").mkdir()
    for i, colour in enumerate(np.random.default_rng(1).integers(0, 256, (4, 3))):
        Image.new("RGB", (16, 16), tuple(colour)).save(folder / f"{i}.png")
    command = ("quantize", echo(tmp_path), "--calibration", folder, "--output", tmp_path / "int8.onnx")
    assert "does not say how its pixels are scaled" in tenon(*command, status=1).stderr
    assert not (tmp_path / "int8.onnx").exists()

    report = tenon.json(*command, "--pixels", "0..255", "--bgr")
    assert report["samples"] == {"calibration": 4, "held_out": 0, "too_few": True}
    assert report["outputs"][0]["signal_to_noise_db"] is None
    assert "too few samples" in tenon.last.stderr
    used = tenon.json("classify", tmp_path / "int8.onnx", photo)["input"]
    assert used == report["input"] | {"source": "metadata"}


def test_quantize_judges_on_samples_that_it_did_not_calibrate_on(tenon, tmp_path):
    (folder := tmp_path / "samples").mkdir()
    samples = np.broadcast_to(np.random.default_rng(1).uniform(-1, 1, (50, 3, 1, 1)), (50, 3, 16, 16)).astype(f32)

    def judged(name):
        np.save(folder / "all.npy", samples)
        report = tenon.json(
            "quantize", classifier(tmp_path / "m.onnx", np.eye(3)), "--calibration", folder, "--output", tmp_path / name
        )
        assert report["samples"] == {"calibration": 40, "held_out": 10, "too_few": False}
        return report["outputs"][0]["signal_to_noise_db"]

    assert judged("alike.onnx") > 30
    samples[4::5] *= 50
    assert judged("apart.onnx") < 3
