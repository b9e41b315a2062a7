"""tenon detect, on models whose outputs are constants."""

import cv2
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from PIL import Image
from test_darknet import Network, conv, section
from test_meanings import scaled
from tflite_writer import Writer


@pytest.fixture
def photo(tmp_path):
    Image.fromarray(np.random.default_rng(1).integers(0, 256, (64, 128, 3), np.uint8)).save(tmp_path / "photo.png")
    return tmp_path / "photo.png"


def giving(folder, *outputs, shape=(1, 3, 64, 64), **properties):
    results = [numpy_helper.from_array(np.float32(values), f"out{i}") for i, values in enumerate(outputs)]
    ports = [helper.make_tensor_value_info(result.name, 1, None) for result in results]
    graph = helper.make_graph([], "g", [helper.make_tensor_value_info("x", 1, shape)], ports, results)
    helper.set_model_props(model := helper.make_model(graph), properties)
    onnx.save(model, folder / "detector.onnx")
    return folder / "detector.onnx"


def found(tenon, *arguments):
    detections = tenon.json("detect", *arguments)["detections"]
    return np.array([[one["class"], one["score"], *one["box"]] for one in detections])


@pytest.mark.parametrize(
    "head",
    [
        conv(16) + section("yolo", num=3, mask="1,2", classes=3, anchors="1,1, 9,5, 6,12", scale_x_y=1.2),
        conv(16, 1, "logistic")
        + section("yolo", num=2, mask="0,1", classes=3, anchors="9,5, 6,12", scale_x_y=2, new_coords=1),
        conv(16) + section("region", num=2, classes=3, anchors="0.5,0.3, 0.4,0.8", softmax=1, thresh=0),
    ],
)
def test_darknet_heads_decode_as_in_opencv(tenon, tmp_path, photo, head):
    network = Network(tmp_path, conv(4, 16, "tanh", stride=16, batch_normalize=1) + head, (3, 64, 128))
    network.values[16:3088] = np.random.default_rng(2).standard_normal(3072) / 20
    network.weights.write_bytes(network.weights.read_bytes()[:20] + network.values.tobytes())
    network.image = cv2.dnn.blobFromImage(np.asarray(Image.open(photo)), 1 / 255)
    rows = network.in_opencv()
    centers, sizes = rows[:, :2] * [128, 64], rows[:, 2:4] * [128, 64]
    boxes = np.hstack([centers - sizes / 2, centers + sizes / 2]).clip(0, [128, 64, 128, 64])
    expected = np.column_stack([rows[:, 5:].argmax(1), rows[:, 5:].max(1), boxes])
    actual = found(tenon, network.cfg, photo, "--threshold", 0, "--iou", 1)
    assert len(actual) == 64
    expected = expected[expected[:, 1] > 0]  # it drops scores under 0.2
    assert len(expected) > 16
    for row in expected:
        assert np.abs((actual - row) * [1, 10, 1, 1, 1, 1]).max(1).min() < 0.01


def test_a_cfg_or_a_flag_asks_for_a_letterbox(tenon, tmp_path, photo):
    network = Network(tmp_path, conv(6, 32, stride=32) + section("yolo", classes=1, anchors="16,8"), (3, 32, 32))
    network.weights.write_bytes(network.weights.read_bytes()[:20] + (0 * network.values).tobytes())
    stretched, boxed = [[0, 0.25, 32, 24, 96, 40]], [[0, 0.25, 32, 16, 96, 48]]
    assert found(tenon, network.cfg, photo).tolist() == stretched
    assert found(tenon, network.cfg, photo, "--letterbox").tolist() == boxed
    network.cfg.write_text(network.text.replace("[net]", "[net]\nletter_box=1"))
    assert found(tenon, network.cfg, photo).tolist() == boxed
    assert found(tenon, network.cfg, photo, "--stretch").tolist() == stretched
    assert tenon(network.cfg, photo, program="detect-objects").stdout == "class 0 scores 0.25 from 32, 16 to 96, 48\n"


@pytest.mark.parametrize(
    "arrange",
    [
        lambda grid: grid,
        lambda grid: grid.transpose(0, 2, 3, 1, 4),
        lambda grid: grid.transpose(0, 1, 4, 2, 3).reshape(1, 14, *grid.shape[2:4]),
        lambda grid: grid.transpose(0, 2, 3, 1, 4).reshape(1, *grid.shape[2:4], 14),
    ],
)
def test_anchors_can_be_given_for_grids_of_any_layout(tenon, tmp_path, photo, arrange):
    coarse, fine = np.full((1, 2, 4, 4, 7), -20.0), np.full((1, 2, 8, 8, 7), -20.0)
    coarse[0, 1, 2, 1], fine[0, 0, 1, 5] = [0, 0, 0, 0, 20, 20, 0], [0, 0, 0, 0, 0, 0, 20]
    model = giving(tmp_path, arrange(coarse), arrange(fine))
    expected = [[0, 1, 18, 30, 78, 50], [1, 0.5, 84, 9, 92, 15]]
    for anchors in (["--anchors", "4,6, 8,8, 9,9, 30,20"], ["--anchors", "9,9,30,20", "--anchors", "4,6,8,8"]):
        np.testing.assert_allclose(found(tenon, model, photo, *anchors), expected, atol=1e-4)
    assert "give --anchors" in tenon("detect", model, photo, status=1).stderr
    assert "2 grids" in tenon("detect", model, photo, "--anchors", "1,2,3,4,5,6", status=1).stderr
    assert "not a list of anchors" in tenon("detect", model, photo, "--anchors", "1,2,3", status=1).stderr


def test_decoded_boxes_are_recognised_and_suppressed_by_class(tenon, tmp_path, photo):
    rows = np.zeros((1, 20, 6))
    rows[0, :3] = [[32, 32, 20, 10, 0.9, 0], [33, 32, 20, 10, 0.8, 0], [33, 32, 20, 10, 0, 0.7]]
    expected = [[0, 0.9, 44, 22, 84, 42], [1, 0.7, 46, 22, 86, 42]]
    for output in (rows.swapaxes(1, 2), (rows / [64, 64, 64, 64, 1, 1]).swapaxes(1, 2), np.insert(rows, 4, 1, 2)):
        np.testing.assert_allclose(found(tenon, giving(tmp_path, output), photo), expected, atol=1e-4)
    assert len(found(tenon, giving(tmp_path, rows.swapaxes(1, 2)), photo, "--iou", 0.95)) == 3
    assert "needs a YOLO model" in tenon("detect", giving(tmp_path, rows - 5), photo, status=1).stderr


def test_boxes_are_drawn_on_a_copy(tenon, tmp_path, photo):
    output = np.zeros((1, 5, 9))
    output[0, :, 0] = [32, 36, 40, 16, 0.9]
    (tmp_path / "names").write_text("cat\n")
    command = ("detect", giving(tmp_path, output), photo, "--labels", tmp_path / "names")
    assert tenon(*command, "--draw", tmp_path / "drawn.PNG").stdout.split()[-7:] == [
        "90.0%",
        "24",
        "24",
        "104",
        "56",
        "0",
        "cat",
    ]
    before, after = np.asarray(Image.open(photo)), np.asarray(Image.open(tmp_path / "drawn.PNG"))
    changed = (before != after).any(2)
    assert changed[24:56, 24].all() and changed[55, 24:104].all() and not changed[26:54, 26:102].any()
    assert (after[12:24, 24:70].sum(2) == 0).sum() > 30  # the caption
    assert "a file that this command reads" in tenon(*command, "--draw", photo, status=1).stderr
    assert ".jpg, .png or .bmp" in tenon(*command, "--draw", tmp_path / "drawn.gif", status=1).stderr


CELLS = 8 * 8 + 4 * 4 + 2 * 2  # of an input of 64 pixels


def test_yolox_is_recognised_and_fed_in_its_own_way(tenon, tmp_path, photo):
    output = np.zeros((1, CELLS, 7))
    output[0, 64 + 6] = [-0.5, 0.75, np.log(1), np.log(0.5), 0.9, 0, 1]  # in cell (2, 1) at a stride of 16
    report = tenon.json("detect", giving(tmp_path, output), photo)
    assert [report["style"], report["input"]["channels"], report["input"]["std"]] == ["x_cells", "BGR", [1, 1, 1]]
    np.testing.assert_allclose(found(tenon, giving(tmp_path, output), photo), [[1, 0.9, 32, 16, 64, 32]], atol=1e-4)


def test_a_list_that_two_families_could_give_is_refused(tenon, tmp_path, photo):
    output = np.zeros((1, CELLS, 7))
    output[0, 3] = [32, 32, 20, 10, 0.5, 0.9, 0]
    as_v8, as_v5 = [[1, 0.9, 44, 22, 84, 42]], [[0, 0.45, 44, 22, 84, 42]]
    model = giving(tmp_path, output)
    assert (
        "could hold 3 classes, as in YOLOv8, or an objectness and 2" in tenon("detect", model, photo, status=1).stderr
    )
    np.testing.assert_allclose(found(tenon, model, photo, "--yolo", "v8"), as_v8, atol=1e-4)
    np.testing.assert_allclose(found(tenon, model, photo, "--yolo", "v5"), as_v5, atol=1e-4)
    np.testing.assert_allclose(
        found(tenon, giving(tmp_path, output, names="{0: 'a', 1: 'b', 2: 'c'}"), photo), as_v8, atol=1e-4
    )
    transposed_v5 = giving(tmp_path, np.tile(output, (1, 3, 1)).swapaxes(1, 2))
    assert "could hold" in tenon("detect", transposed_v5, photo, status=1).stderr
    oriented = giving(tmp_path, output.swapaxes(1, 2), task="obb", names="{0: 'a', 1: 'b'}")
    assert "this model's task is 'obb'" in tenon("detect", oriented, photo, status=1).stderr


def test_end_to_end_rows_are_corners_and_are_not_suppressed(tenon, tmp_path, photo):
    output = np.zeros((1, 300, 6))
    output[0, :3] = [[10, 20, 30, 40, 0.9, 1], [11, 20, 30, 40, 0.8, 1], [40, 20, 60, 30, 0.7, 0]]
    expected = [[1, 0.9, 20, 8, 60, 48], [1, 0.8, 22, 8, 60, 48], [0, 0.7, 80, 8, 120, 28]]
    np.testing.assert_allclose(found(tenon, giving(tmp_path, output), photo), expected, atol=1e-4)


def test_a_full_integer_detector_gets_its_familys_levels(tenon, tmp_path):
    """Its input was calibrated on ImageNet's levels, as Ultralytics' exports are. The score is the pixel."""
    w = Writer()
    x = w.step("DEQUANTIZE", w.input(np.zeros((1, 8, 8, 3), np.int8), **scaled(0.01865845, -14)))
    level = w.step("MEAN", x, [0, 1, 2, 3], options="Reducer")
    score_row = np.float32(np.arange(5) == 4).reshape(1, 5, 1) * np.ones(9, np.float32)
    w.output("ADD", w.step("MUL", level, score_row, options="Mul"), (1 - score_row) / 2, options="Add")
    Image.new("RGB", (8, 8), (153, 153, 153)).save(tmp_path / "gray.png")
    assert abs(found(tenon, w.save(tmp_path / "m.tflite"), tmp_path / "gray.png")[0, 1] - 0.6) < 0.01


@pytest.mark.parametrize(("kind", "count"), [("default", 1), ("cornersnms", 1), ("greedynms", 2), ("diounms", 2)])
def test_a_cfg_chooses_its_suppression(tenon, tmp_path, photo, kind, count):
    """The two boxes overlap by 0.5, which the distance between their centres brings below 0.45."""
    head = section("yolo", classes=1, num=2, anchors="40,40, 40,40", nms_kind=kind, beta_nms=0.6)
    network = Network(tmp_path, section("avgpool") + conv(12, 1, "linear") + head, (3, 64, 64))
    biases = np.float32([-0.42, 0, 0, 0, 9, 3, 0.42, 0, 0, 0, 9, 2])
    network.weights.write_bytes(network.weights.read_bytes()[:20] + biases.tobytes() + bytes(4 * 36))
    assert len(found(tenon, network.cfg, photo)) == count
