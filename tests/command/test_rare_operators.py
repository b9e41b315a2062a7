"""General forms of the operators that ONNX's own tests cover thinly, against ONNX Runtime."""

import numpy as np
import pytest
from conftest import assert_close
from onnx_writer import node, save
from test_recurrent import agree, random

VOLUME = {"strides": [2, 1, 2], "pads": [1, 0, 1, 2, 1, 0]}
THINLY_TESTED = {
    "conv": ([node("Conv", "x w b", group=2, dilations=[2, 1, 1], **VOLUME)], {"w": (6, 2, 3, 2, 3), "b": (6,)}),
    "same conv": ([node("Conv", "x w", auto_pad="SAME_LOWER", strides=[2, 2, 1])], {"w": (3, 4, 2, 3, 2)}),
    "transposed": (
        [node("ConvTranspose", "x w b", group=2, output_padding=[1, 0, 1], **VOLUME)],
        {"w": (4, 3, 3, 2, 3), "b": (6,)},
    ),
    "same transposed": (
        [node("ConvTranspose", "x w", auto_pad="SAME_UPPER", strides=[2, 2, 2])],
        {"w": (4, 3, 3, 3, 3)},
    ),
    "average": ([node("AveragePool", "x", kernel_shape=[3, 2, 3], ceil_mode=1, **VOLUME)], {}),
    "unpool": (
        [
            node("MaxPool", "x", "m i", kernel_shape=[3, 2, 3], **VOLUME),
            node("Shape", "x", "s"),
            node("MaxUnpool", "m i s", kernel_shape=[3, 2, 3], **VOLUME),
        ],
        {},
    ),
    "norms": ([node("LpPool", "x", "p", kernel_shape=[3, 2, 3], p=3, **VOLUME), node("GlobalLpPool", "p")], {}),
    "cubic grid": (
        [node("Reshape", "x image", "r"), node("GridSample", "r grid", mode="bicubic", padding_mode="reflection")],
        {"image": np.int64([2, 20, 6, 7]), "grid": 3 * random(2, 5, 4, 2)},
    ),
    "regions": (
        [node("Reshape", "x image", "r"), node("RoiAlign", "r regions which", output_height=3, output_width=2)],
        {
            "image": np.int64([2, 20, 6, 7]),
            "regions": np.float32([[-2, 1, 9.5, 4.2], [0, 0, 0, 0], [1.3, 0.2, 5, 8]]),
            "which": np.int64([1, 0, 1]),
        },
    ),
    "odd lengths": (
        [node("Reshape", "x pairs", "r"), node("DFT", "r n", "f", axis=1), node("DFT", "f", axis=0, inverse=1)],
        {"pairs": np.int64([14, 60, 2]), "n": np.int64(66)},
    ),
    "three terms": (
        [node("Einsum", "x u v", equation="...ijk,kl,l...->...li")],
        {"u": (7, 3), "v": (3, 2, 4)},
    ),
}


@pytest.mark.parametrize("name", THINLY_TESTED)
def test_operators_in_more_general_forms(tenon, tmp_path, name):
    nodes, given = THINLY_TESTED[name]
    constants = {key: random(*value) if isinstance(value, tuple) else value for key, value in given.items()}
    x = random(2, 4, 5, 6, 7)
    agree(tenon, save(tmp_path / "m.onnx", nodes, x, **constants), x)


def test_the_image_operators_of_the_first_opsets(tenon, tmp_path):
    nodes = [
        node("ImageScaler", "x", "s", scale=0.5, bias=[1.0, 2.0, 3.0]),
        node("Crop", "s", "c", border=[1, 2, 3, 0]),
        node("Crop", "c", "d", border=[1, 0, 0, 0], scale=[3, 2]),
        node("Affine", "d", alpha=2.0, beta=-1.0),
    ]
    x = random(1, 3, 6, 8)
    expected = 2 * (0.5 * x + np.float32([1, 2, 3]).reshape(3, 1, 1))[:, :, 2:5, 2:4] - 1
    assert_close(tenon.run(save(tmp_path / "m.onnx", nodes, x, opset=7), {"x": x}), [expected])
