"""Darknet files, against OpenCV's importer where that follows Darknet, and otherwise against Darknet's formulas."""

import re

import cv2
import numpy as np
import pytest
from conftest import Command, assert_close


def section(name, **settings):
    return f"[{name}]\n" + "".join(f"{key.rstrip('_')}={value}\n" for key, value in settings.items()) + "\n"


def conv(filters, size=1, activation="linear", **settings):
    return section("convolutional", filters=filters, size=size, activation=activation, **settings)


class Network:
    """A cfg, with a random input and as many random weights as the command says that it needs."""

    def __init__(self, folder, layers, shape=(4, 16, 12), header=(0, 2, 0, 7, 0)):
        random = np.random.default_rng(3)
        self.text = section("net", channels=shape[0], height=shape[1], width=shape[2]) + layers
        self.cfg, self.weights = folder / "réseau 1.cfg", folder / "réseau 1.weights"
        self.cfg.write_text(self.text)
        self.weights.write_bytes(np.int32(header).tobytes())
        asked = re.search(r"needs (\d+) bytes", Command(folder).outcome("inspect", self.cfg).stderr)
        count = int(asked[1]) // 4 - len(header) if asked else 0
        # Any could be a variance, so they are positive. The image and the means give the signs.
        self.values = (0.05 + 0.3 * random.random(count) ** 3).astype(np.float32)
        self.weights.write_bytes(np.int32(header).tobytes() + self.values.tobytes())
        self.image = random.standard_normal((1, *shape), np.float32)
        self.inputs = {"input": self.image}

    def in_opencv(self):
        """It also checks the count of weights, since all after a wrong one would be shifted."""
        peer = cv2.dnn.readNetFromDarknet(
            np.frombuffer(self.text.encode(), np.uint8), np.fromfile(self.weights, np.uint8)
        )
        peer.setInput(self.image)
        return peer.forward()


NORMALIZED = conv(8, 3, "leaky", batch_normalize=1, pad=1, stride=1)
LIKE_OPENCV = {
    "strided, grouped": conv(8, 3, "mish", batch_normalize=1, pad=1, stride=2)
    + conv(8, 5, "swish", groups=8, padding=1),
    "pools": NORMALIZED
    + section("maxpool", size=2, stride=1)
    + section("maxpool", size=5, stride=1)
    + section("maxpool", size=3, stride=2),
    "YOLOv2's passthrough": NORMALIZED + section("reorg", stride=2) + conv(4),
    "YOLOv3's neck": NORMALIZED
    + section("maxpool", size=2, stride=2)
    + section("upsample", stride=2)
    + section("route", layers="-1, 0"),
    "YOLOv4's half routes": NORMALIZED
    + section("route", layers=-1, groups=2, group_id=1)
    + conv(4, 1, "logistic")
    + section("route", layers="-1,-2"),
    "shortcut": NORMALIZED
    + conv(8)
    + section("dropout", probability=0.2)
    + section("shortcut", from_=-3, activation="leaky"),
    "gates": NORMALIZED
    + conv(8, 1, "logistic")
    + section("sam", from_=-2)
    + section("avgpool")
    + section("scale_channels", from_=-2),
    "classifier": NORMALIZED
    + section("avgpool")
    + section("connected", output=5, activation="tanh")
    + section("softmax")
    + section("cost"),
}
EVERY_LAYER = (
    NORMALIZED
    + "".join(section(name) for name in ("batchnorm", "dropout", "empty"))
    + section("shortcut", from_=0)
    + section("sam", from_=0)
    + section("avgpool")
    + section("scale_channels", from_=0)
    + "".join(section(name, size=2, stride=2) for name in ("maxpool", "upsample", "reorg", "reorg3d", "local_avgpool"))
    + section("crop", crop_height=1, crop_width=2)
    + section("connected", output=12)
    + "".join(section(name, num=2, classes=1, anchors="1,2,3,4") for name in ("yolo", "region"))
    + section("softmax")
    + section("cost")
)


@pytest.mark.parametrize("name", LIKE_OPENCV)
def test_layers_match_opencv(tenon, tmp_path, name):
    network = Network(tmp_path, LIKE_OPENCV[name])
    (actual,), expected = tenon.run(network.cfg, network.inputs), network.in_opencv()
    # Its batch norm has an epsilon of 1e-6, which moves a variance of 0.05 by 2e-4.
    assert_close([actual], [expected.reshape(actual.shape) if name == "classifier" else expected], tolerance=4e-4)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def partial_shortcut(x):
    small = x[:, :, ::2, ::2] * 2
    small[:, :2] += 3 * x[:, 2:, ::2, ::2]
    return small


COPY = section("maxpool", size=1, stride=1)
BY_FORMULA = {
    "loggy": (section("activation", activation="loggy"), lambda x: 2 * sigmoid(x) - 1),
    "ramp": (section("activation", activation="ramp"), lambda x: x * (x > 0) + 0.1 * x),
    "relie": (section("activation", activation="relie"), lambda x: np.maximum(x, 0.01 * x)),
    "selu": (section("activation", activation="selu"), lambda x: 1.0507 * np.where(x > 0, x, 1.6732 * np.expm1(x))),
    "hardtan": (section("activation", activation="hardtan"), lambda x: x.clip(-1, 1)),
    "crop": (section("crop", crop_height=5, crop_width=10), lambda x: 2 * x[:, :, 5:10, 1:11] - 1),
    "scaled upsample": (section("upsample", stride=3, scale=0.5), lambda x: x.repeat(3, 2).repeat(3, 3) / 2),
    "reorg3d": (
        section("reorg3d", stride=2),
        lambda x: np.hstack([x[:, :, i::2, j::2] for i in (0, 1) for j in (0, 1)]),
    ),
    "warm softmax": (
        section("soft", groups=4, temperature=2),
        lambda x: softmax(x.reshape(4, -1) / 2).reshape(x.shape),
    ),
    "shortcut of two": (COPY + COPY + section("shortcut", from_="-1,-2"), lambda x: 3 * x),
    "partial shortcut": (
        COPY
        + section("route", layers=0, groups=2, group_id=1)
        + section("route", layers=0)
        + section("max", size=1, stride=2)
        + section("shortcut", from_=1, alpha=2, beta=3),
        partial_shortcut,
    ),
}


@pytest.mark.parametrize("name", BY_FORMULA)
def test_layers_that_opencv_lacks_follow_darknets_formulas(tenon, tmp_path, name):
    layers, formula = BY_FORMULA[name]
    network = Network(tmp_path, layers)
    assert_close(tenon.run(network.cfg, network.inputs), [formula(network.image).astype(np.float32)])


def test_a_max_pool_pads_at_the_end(tenon, tmp_path):
    network = Network(tmp_path, section("maxpool", size=2, stride=1), (1, 1, 3))
    assert tenon.run(network.cfg, {"input": np.float32([[[[-3, -1, -2]]]])})[0].ravel().tolist() == [-1, -1, -2]


def test_batch_norm_has_the_epsilon_of_alexeyabs_fork(tenon, tmp_path):
    network = Network(tmp_path, conv(1, batch_normalize=1), (1, 1, 1))
    bias, scale, mean, variance, weight = values = np.float32([1, 2, 3, 0, 5])
    network.weights.write_bytes(network.weights.read_bytes()[:20] + values.tobytes())
    expected = (network.image * weight - mean) / np.sqrt(variance + 1e-5) * scale + bias
    assert_close(tenon.run(network.cfg, network.inputs), [expected.astype(np.float32)])


def test_dilation_widens_the_padding_and_a_layer_can_share_weights(tenon, tmp_path):
    layers = (
        COPY + conv(1, 3, pad=1, dilation=2) + section("route", layers=0) + conv(1, 3, pad=1, dilation=2, share_index=1)
    )
    network = Network(tmp_path, layers, (1, 5, 5))
    padded = np.pad(network.image, [(0, 0), (0, 0), (2, 2), (2, 2)])
    taps = [padded[:, :, y : y + 5, x : x + 5] for y in (0, 2, 4) for x in (0, 2, 4)]
    expected = network.values[0] + sum(weight * tap for weight, tap in zip(network.values[1:], taps, strict=True))
    assert_close(tenon.run(network.cfg, network.inputs), [expected])


CLEAN = (
    NORMALIZED + section("maxpool", size=2, stride=2) + section("upsample", scale=0.5) + section("route", layers="-1,0")
)


def test_a_cfg_reads_the_same_however_it_was_saved(tenon, tmp_path):
    network = Network(tmp_path, CLEAN)
    expected, text = tenon.run(network.cfg, network.inputs), network.text
    for variant in [
        "\ufeff" + text.replace("\n", "\r\n"),
        text.replace("\n", "\r"),
        text.replace("=", " =\t").replace(",", " , ").replace("[", "  [ ").rstrip(),
        "# réseau\n; old\n" + text.replace("\n", "  # note = [1]\n"),
        text.replace("convolutional", "conv").replace("maxpool", "max").replace("[net]", "[network]"),
        text.replace("stride=2", "stride=2\nstride=1\nlearning_rate="),
    ]:
        network.cfg.write_bytes(variant.encode())
        assert np.array_equal(tenon.run(network.cfg, network.inputs), expected), variant


def test_both_sizes_of_header_are_read(tenon, tmp_path):
    new = Network(tmp_path, CLEAN)
    expected = tenon.run(new.cfg, new.inputs)
    old = Network(tmp_path, CLEAN, header=(0, 1, 0, 7))
    old.weights.rename(tmp_path / "elsewhere.bin")
    assert np.array_equal(tenon.run(old.cfg, old.inputs, "--weights", tmp_path / "elsewhere.bin"), expected)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("leaky", "leakey", "line 9: 'activation=leakey' is not one of elu,"),
        ("filters=8", "filters=eight", "line 7: 'filters=eight' is not a number"),
        ("scale=0.5", "scale=0,5", "'scale=0,5' must be one number"),
        ("stride=2", "stride=0", "'stride=0' must be one whole number, at least 1"),
        ("stride=2", "stride 2", "line 16: 'stride 2' is neither"),
        ("-1,0", "-1,3", "must name some of the 3 layers before it"),
        ("-1,0", "-1,1", "line 21: [route]: cannot concatenate"),
        ("pad=1", "xnor=1", "'xnor=1' is not supported"),
        ("[maxpool]", "[lstm]\n[local]", "2 operators that Tenon lacks: [local] on line 15, [lstm] on line 14"),
        ("height=16\n", "", "line 1: [net] has no 'height'"),
        ("[net]", "\n<!DOCTYPE html>", "web page from line 2"),
        ("[net]", "404: Not Found", "line 1 ('404: Not Found')"),
        ("filters=8", "filters=9", "is cut off, or belongs to another cfg"),
        ("filters=8", "filters=7", "that belongs to another cfg"),
        ("[upsample]", "[yolo]\nanchors=1,2\nclasses=2\n[upsample]", "'classes=2' needs filters=7"),
    ],
)
def test_a_fault_is_named_with_its_line(tenon, tmp_path, old, new, message):
    network = Network(tmp_path, CLEAN)
    network.cfg.write_text(network.text.replace(old, new))
    assert message in tenon("inspect", network.cfg, status=1).stderr


def test_a_cfg_alone_can_be_inspected_and_timed_when_asked(tenon, tmp_path):
    network = Network(tmp_path, CLEAN)
    assert "give the .cfg" in tenon("inspect", network.weights, status=1).stderr
    network.weights.write_text("version https://git-lfs.github.com/spec/v1\n")
    assert "Git LFS pointer" in tenon("inspect", network.cfg, status=1).stderr
    network.weights.unlink()
    assert tenon.json("inspect", network.cfg)["macs"] == 16 * 12 * 8 * 4 * 9
    assert "--random-weights" in tenon("bench", network.cfg, status=1).stderr
    assert tenon.json("bench", network.cfg, "--random-weights", "--seconds", 0.01)["results"][0]["median_ms"] > 0
    assert "réseau 1.weights" in tenon("run", network.cfg, "--output-dir", tmp_path, status=1).stderr
