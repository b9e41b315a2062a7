"""Detectors that choose their own boxes, segmentation, and several photos at once."""

import json

import numpy as np
import onnx
import pytest
from onnx_writer import classifier, node, save
from PIL import Image

IMAGE = np.zeros((1, 3, 16, 16), np.float32)


@pytest.fixture
def photo(tmp_path):
    """Red at the left, and blue in the last quarter."""
    pixels = np.zeros((60, 120, 3), np.uint8)
    pixels[:, :90, 0] = pixels[:, 90:, 2] = 255
    Image.fromarray(pixels).save(tmp_path / "photo.png")
    return tmp_path / "photo.png"


def giving(path, **outputs):
    """A model that looks at its picture, and gives these."""
    nodes = [node("ReduceMin", "x", "low", keepdims=0), node("Mul", "low zero", "nothing")]
    nodes += [node("Add", f"fixed_{name} nothing", name) for name in outputs]
    constants = {f"fixed_{name}": np.float32(values) for name, values in outputs.items()}
    return save(path, nodes, IMAGE, outputs=" ".join(outputs), zero=np.float32(0), **constants)


@pytest.mark.parametrize("order", ["boxes classes scores count", "scores boxes count classes"])
def test_tensorflows_lists_in_any_order(tenon, tmp_path, photo, order):
    lists = {
        "boxes": [[[0.1, 0.25, 0.5, 0.75], [0.1, 0.26, 0.5, 0.75], [0, 0, 1, 1]]],
        "classes": [[1, 1, 0]],
        "scores": [[0.9, 0.8, 0.7]],
        "count": [2],
    }
    report = tenon.json("detect", giving(tmp_path / "m.onnx", **{key: lists[key] for key in order.split()}), photo)
    assert (report["style"], report["input"]["fit"]) == ("box_lists", "stretch")
    assert [one["class"] for one in report["detections"]] == [1, 1]  # the model has done its own suppression
    assert report["detections"][0]["box"] == pytest.approx([30, 6, 90, 30])


def test_lists_in_pixels_have_x_first(tenon, tmp_path, photo):
    model = giving(tmp_path / "m.onnx", boxes=[[4, 5, 12, 11], [0, 4, 2, 6]], labels=[3, 0], scores=[0.9, 0.1])
    (found,) = tenon.json("detect", model, photo)["detections"]
    assert (found["class"], found["box"]) == (3, pytest.approx([30, 7.5, 90, 52.5]))


def segmenter(path, last, **keywords):
    """Its scores are the picture's channels, at half the size."""
    nodes = [node("AveragePool", "x", "scores", kernel_shape=[2, 2], strides=[2, 2]), *last]
    return save(path, nodes, IMAGE, properties={"Image.NominalPixelRange": "Normalized_0_1"}, **keywords)


FORMS = {
    "scores": ([node("Identity", "scores")], {}, 2),
    "channels last": ([node("Transpose", "scores", perm=[0, 2, 3, 1])], {}, 2),
    "classes": ([node("ArgMax", "scores", axis=1, keepdims=0)], {"result": np.int64}, 2),
    "probability": ([node("Gather", "scores blue", axis=1)], {"blue": np.int64([2])}, 1),
    "logit": (
        [node("Gather", "scores blue", "b", axis=1), node("Sub", "b half")],
        {"blue": np.int64([2]), "half": np.float32(0.5)},
        1,
    ),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("fit", ["--stretch", "--letterbox"])
def test_a_mask_has_the_photos_size(tenon, tmp_path, photo, form, fit):
    last, keywords, blue = FORMS[form]
    model = segmenter(tmp_path / "m.onnx", last, **keywords)
    report = tenon.json("segment", model, photo, fit, "--mask", tmp_path / "mask.png", "--draw", tmp_path / "over.png")
    mask, drawn = (np.asarray(Image.open(tmp_path / name)) for name in ["mask.png", "over.png"])
    assert mask.shape == (60, 120)
    assert (mask[:, :86] == 0).all()
    assert (mask[5:55, 94:] == blue).all()
    assert np.array_equal((drawn != np.asarray(Image.open(photo))).any(axis=2), mask > 0)
    assert next((one["class"], round(one["share"], 1)) for one in report["classes"]) in [(0, 0.7), (0, 0.8)]


def test_with_no_flags_a_mask_goes_beside_any_that_is_there(tenon, tmp_path, photo, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = segmenter(tmp_path / "m.onnx", FORMS["scores"][0])
    assert [tenon.json("segment", model, photo)["mask"] for _ in range(2)] == ["photo_mask.png", "photo_mask_2.png"]
    assert "never replaces" in tenon("segment", model, photo, "--mask", photo, status=1).stderr
    assert "exactly" in tenon("segment", model, photo, "--mask", "mask.jpg", status=1).stderr
    other = classifier(tmp_path / "c.onnx", np.eye(3))
    assert "--pixels" in tenon("segment", other, photo, status=1).stderr
    assert "for each pixel" in tenon("segment", other, photo, "--pixels", "0..1", status=1).stderr


def test_folders_and_several_photos(tenon, tmp_path, photo):
    (folder := tmp_path / "album" / "inner").mkdir(parents=True)
    Image.new("RGB", (9, 9), "lime").save(folder / "photo.bmp")
    Image.new("RGB", (9, 9), "blue").save(folder.parent / "a.JPG")
    (folder / "notes.txt").write_text("none")
    model, given = classifier(tmp_path / "c.onnx", np.eye(3)), [photo, folder.parent, "--pixels", "0..1"]
    found = tenon.json("classify", model, *given)["pictures"]
    assert [one["classes"][0]["class"] for one in found] == [0, 2, 1]
    assert all(part in tenon.last.stderr for part in ["3 of 3", "1 file of other kinds"])

    tenon("segment", segmenter(tmp_path / "m.onnx", FORMS["scores"][0]), *given, "--mask", tmp_path / "masks")
    assert sorted(path.name for path in (tmp_path / "masks").iterdir()) == ["a.png", "photo.png", "photo_2.png"]
    detector = giving(tmp_path / "d.onnx", boxes=[[4, 5, 12, 11]] * 2, labels=[3, 0], scores=[0.9, 0.1])
    assert tenon("detect", detector, *given, "--draw", tmp_path / "drawn").stdout.count("90.0%") == 3
    assert len(list((tmp_path / "drawn").iterdir())) == 3

    (folder.parent / "a.JPG").write_bytes(b"\xff\xd8\xff")
    done = tenon.outcome("classify", model, *given, "--json")
    assert (done.returncode, ["error" in one for one in json.loads(done.stdout)["pictures"]]) == (
        1,
        [False, True, False],
    )


def test_run_takes_a_photo_beside_tensors_and_an_open_size_is_the_photos(tenon, tmp_path, photo):
    model = onnx.load(save(tmp_path / "m.onnx", [node("Mul", "x gain")], IMAGE))
    model.graph.input.insert(0, onnx.helper.make_tensor_value_info("gain", 1, []))
    for axis in (2, 3):
        model.graph.input[1].type.tensor_type.shape.dim[axis].dim_param = f"side{axis}"
    onnx.save(model, tmp_path / "m.onnx")
    np.save(tmp_path / "gain.npy", np.float32(2))
    command = ["run", tmp_path / "m.onnx", "--input", tmp_path / "gain.npy", "--input", photo, "--output-dir", tmp_path]
    assert "--pixels" in tenon(*command, status=1).stderr
    tenon(*command, "--pixels", "0..255")
    assert np.allclose(np.load(tmp_path / "output_0.npy")[0], 2.0 * np.asarray(Image.open(photo)).transpose(2, 0, 1))
