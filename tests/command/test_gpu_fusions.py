"""The steps that a GPU fuses: each is one kernel where it should be, and keeps the answer."""

import numpy as np
import pytest
from conftest import assert_close
from onnx_writer import node, save
from test_fusions import attention, divided_by_deviation, normal, plain_answer, rounded


def algorithms_after_checking(tenon, gpu, path, x):
    flags = ("--device", gpu, "--tuning-seconds", 0)
    assert_close(tenon.run(path, {"x": x}, *flags), plain_answer(path, x))
    return [step["algorithm"] for step in tenon.json("inspect", path, *flags)["layers"]]


@pytest.mark.parametrize("nodes", [[node("LayerNormalization", "x gain shift")], divided_by_deviation("x")])
@pytest.mark.parametrize("length", [37, 20000])
def test_a_norm_along_rows(tenon, gpu, tmp_path, nodes, length):
    x = normal(2, 3, length) + 2
    constants = {
        "two": np.float32(2),
        "tiny": np.float32(1e-5),
        "gain": normal(length),
        "shift": normal(length, seed=1),
    }
    (algorithm,) = algorithms_after_checking(tenon, gpu, save(tmp_path / "m.onnx", nodes, x, **constants), x)
    assert algorithm == "normalise" if length < 100 else "reduce in a tree" in algorithm


@pytest.mark.parametrize(
    "norm",
    [node("InstanceNormalization", "c gain shift", "n"), node("GroupNormalization", "c gain shift", "n", num_groups=4)],
)
def test_a_norm_of_an_image(tenon, gpu, tmp_path, norm):
    x = normal(2, 20, 7, 9)
    nodes = [node("Conv", "x w", "c"), norm, node("Relu", "n", "r"), node("Conv", "r w")]
    path = save(tmp_path / "m.onnx", nodes, x, 21, w=normal(20, 20, 1, 1), gain=normal(20), shift=normal(20, seed=1))
    assert sum("normalise" in name for name in algorithms_after_checking(tenon, gpu, path, x)) == 1


@pytest.mark.parametrize(
    ("tokens", "width", "way"), [(70, 24, "one pass"), (130, 128, "one pass"), (33, 17, "products")]
)
def test_masked_attention(tenon, gpu, tmp_path, tokens, width, way):
    x = normal(3, 2, tokens, width) * 0.5
    (algorithm,) = algorithms_after_checking(tenon, gpu, attention(tmp_path / "m.onnx", x), x)
    assert way in algorithm


def test_a_nan_in_a_query_spoils_only_its_row(tenon, gpu, tmp_path):
    x = normal(3, 2, 70, 24)
    x[0, 1, 66, 3] = np.nan
    (y,) = tenon.run(attention(tmp_path / "m.onnx", x), {"x": x}, "--device", gpu, "--tuning-seconds", 0)
    assert np.isnan(y[0, 1, 66]).all()
    assert np.isnan(y).sum() == 24


@pytest.mark.parametrize("width", [41, 40])
def test_a_chain_with_many_values_alive(tenon, gpu, tmp_path, width):
    x = normal(3, 50, width)
    nodes = [
        node("Mul", "x row", "a"),
        node("Sub", "column x", "b"),
        node("Mul", "a b", "c"),
        node("Sub", "two c", "d"),
        node("Min", "d a", "e"),
        node("Div", "two e", "f"),
        node("Tanh", "f", "t"),
        node("Max", "t b", "g"),
        node("Sub", "g a"),
    ]
    path = save(tmp_path / "m.onnx", nodes, x, row=normal(width), column=normal(50, 1), two=np.float32(2))
    assert algorithms_after_checking(tenon, gpu, path, x) == ["chain of 8"]


@pytest.mark.parametrize("largest", [0, 1])
def test_top_k_keeps_the_order_of_equals(tenon, gpu, tmp_path, largest):
    x = np.round(normal(3, 500) * 4)
    nodes = [node("TopK", "x k", "y i", largest=largest), node("Cast", "i", "z", to=1)]
    path = save(tmp_path / "m.onnx", nodes, x, outputs="y z", k=np.int64([70]))
    assert algorithms_after_checking(tenon, gpu, path, x)[0] == "top-k by ranks"


@pytest.mark.parametrize(("kind", "channels"), [(np.uint8, 32), (np.int8, 21)])
def test_a_quantised_block_has_the_bits_of_the_cpu(tenon, gpu, tmp_path, kind, channels):
    x = normal(1, channels, 7, 9)
    nodes = [
        *rounded("x", "fine"),
        node("DequantizeLinear", "w small", "w_r"),
        node("Conv", "x_r w_r", "i"),
        *rounded("i", "fine"),
        node("Conv", "i_r w_r", "c"),
        *rounded("c", "fine"),
        node("Sub", "i_r c_r", "s"),
        *rounded("s", "coarse"),
        node("Sigmoid", "s_r", "t"),
        *rounded("t", "small"),
        node("Identity", "t_r"),
    ]
    scales = {"fine": np.float32(0.031), "coarse": np.float32(0.07), "small": np.float32(0.005)}
    weights = (normal(channels, channels, 1, 1) * 30).astype(np.int8)
    path = save(tmp_path / "m.onnx", nodes, x, zero=kind(np.iinfo(kind).min + 20), w=weights, **scales)
    flags = ("--device", gpu, "--tuning-seconds", 0)
    np.testing.assert_array_equal(tenon.run(path, {"x": x}, *flags)[0], tenon.run(path, {"x": x})[0])
    assert any({"Conv", "Sub"} <= set(step["operations"]) for step in tenon.json("inspect", path, *flags)["layers"])
