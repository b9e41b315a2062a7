"""The fusions and special kernels of recent networks: each is chosen where it should be, and keeps the answer."""

import numpy as np
import onnxruntime
import pytest
from conftest import assert_close
from onnx_writer import node, save

LEVELS = ["scalar", ""]  # the narrowest instruction set, and the widest


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def plain_answer(path, x):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options).run(None, {"x": x})


def algorithms_after_checking(tenon, path, x):
    (one, *_), three = (tenon.run(path, {"x": x}, "--threads", threads) for threads in (1, 3))
    assert_close(three, plain_answer(path, x))
    np.testing.assert_array_equal(one, three[0])
    return [step["algorithm"] for step in tenon.json("inspect", path)["layers"]]


def mean(x, result):
    return node("ReduceMean", x, result, axes=[-1])


def divided_by_deviation(x):
    spread = [node("Pow", f"{x} two", "p"), mean("p", "v"), node("Add", "v tiny", "e"), node("Sqrt", "e", "s")]
    return [*spread, node("Div", f"{x} s", "n"), node("Mul", "n gain", "g"), node("Add", "g shift")]


@pytest.mark.parametrize(
    ("nodes", "offset"),
    [
        ([node("LayerNormalization", "x gain shift")], 0),
        ([mean("x", "m"), node("Sub", "x m", "c"), *divided_by_deviation("c")], 20),
        (divided_by_deviation("x"), 0),
    ],
    ids=["LayerNorm", "LayerNorm in primitives", "RMSNorm in primitives"],
)
def test_a_norm_along_rows_is_one_step(tenon, tmp_path, nodes, offset):
    x = normal(2, 9, 37) + offset
    constants = {"two": np.float32(2), "tiny": np.float32(1e-5), "gain": normal(37), "shift": normal(37, seed=1)}
    path = save(tmp_path / "m.onnx", nodes, x, **constants)
    assert algorithms_after_checking(tenon, path, x) == ["normalise rows"]


@pytest.mark.parametrize(
    "norm",
    [node("InstanceNormalization", "c gain shift", "n"), node("GroupNormalization", "c gain shift", "n", num_groups=4)],
    ids=["InstanceNorm", "GroupNorm"],
)
def test_a_norm_of_an_image_is_one_step_with_its_activation(tenon, tmp_path, norm):
    x = normal(2, 20, 7, 9)
    nodes = [node("Conv", "x w", "c"), norm, node("Relu", "n", "r"), node("Conv", "r w")]
    path = save(tmp_path / "m.onnx", nodes, x, 21, w=normal(20, 20, 1, 1), gain=normal(20), shift=normal(20, seed=1))
    algorithms = algorithms_after_checking(tenon, path, x)
    assert sum("normalise" in name for name in algorithms) == 1
    assert not any("element-wise" in name or "reduce" in name for name in algorithms)


def attention(path, x, **keywords):
    nodes = [
        node("Split", "x", "q k v", axis=0),
        node("Transpose", "k", "t", perm=[0, 1, 3, 2]),
        node("MatMul", "q t", "s"),
        node("Mul", "s scale", "a"),
        node("Add", "a mask", "b"),
        node("Softmax", "b", "p"),
        node("MatMul", "p v"),
    ]
    causal = np.triu(np.full((x.shape[2],) * 2, -np.inf, np.float32), 1)
    return save(path, nodes, x, scale=np.float32(0.3), mask=causal, **keywords)


@pytest.mark.parametrize(("tokens", "width"), [(70, 24), (197, 64), (33, 17)])
def test_attention_is_one_step(tenon, tmp_path, tokens, width):
    x = normal(3, 2, tokens, width)
    assert algorithms_after_checking(tenon, attention(tmp_path / "m.onnx", x), x) == ["attention"]


def test_attention_whose_scores_are_wanted_gives_them(tenon, tmp_path):
    x = normal(3, 2, 70, 24)
    assert "attention" not in algorithms_after_checking(tenon, attention(tmp_path / "m.onnx", x, outputs="y p"), x)


def test_element_wise_steps_are_one_pass(tenon, tmp_path):
    x = normal(3, 50, 41)
    nodes = [
        node("Mul", "x row", "a"),
        node("Tanh", "a", "b"),
        node("Sub", "column b", "c"),
        node("Max", "c x", "d"),
        node("Mul", "d a"),
    ]
    path = save(tmp_path / "m.onnx", nodes, x, row=normal(41), column=normal(50, 1))
    assert algorithms_after_checking(tenon, path, x) == ["element-wise chain"]


def test_a_squeeze_excite_gate_scales_the_weights(tenon, tmp_path):
    x = normal(1, 24, 30, 30)
    nodes = [
        node("Conv", "x w", "c"),
        node("GlobalAveragePool", "c", "m"),
        node("Sigmoid", "m", "g"),
        node("Mul", "c g", "e"),
        node("Conv", "e v"),
    ]
    path = save(tmp_path / "m.onnx", nodes, x, w=normal(24, 24, 1, 1), v=normal(16, 24, 1, 1))
    algorithms_after_checking(tenon, path, x)
    (gate,) = (step for step in tenon.json("inspect", path)["layers"] if "Mul" in step["operations"])
    assert np.prod(gate["shape"]) == 16 * 24


def pruned(path, x, zeros):
    weights = normal(50, x.shape[1], 1, 1)
    weights[np.random.default_rng(0).random(weights.shape) < zeros] = 0
    return save(path, [node("Conv", "x w b", "c"), node("Relu", "c")], x, w=weights, b=normal(50))


@pytest.mark.parametrize("zeros", [0.2, 0.9])
def test_only_mostly_zero_weights_take_the_sparse_kernel(tenon, tmp_path, zeros):
    x = normal(2, 70, 13, 15)
    algorithms = algorithms_after_checking(tenon, pruned(tmp_path / "m.onnx", x, zeros), x)
    assert any("sparse" in name for name in algorithms) == (zeros > 0.5)


def test_a_nan_passes_through_zero_weights_as_through_any(tenon, tmp_path):
    x = normal(1, 70, 13, 15)
    x[0, 5, 2, 3] = np.nan
    (y,) = tenon.run(pruned(tmp_path / "m.onnx", x, 0.9), {"x": x})
    assert np.isnan(y[0, :, 2, 3]).all()
    assert np.isnan(y).sum() == 50


def test_a_single_output_is_made_of_dot_products(tenon, tmp_path):
    x = normal(2, 37, 9, 11)
    path = save(tmp_path / "m.onnx", [node("Conv", "x w", pads=[1] * 4)], x, w=normal(1, 37, 3, 3))
    assert any("dot products" in name for name in algorithms_after_checking(tenon, path, x))


@pytest.mark.parametrize(("taps", "stride"), [(64, 16), (20, 8), (2, 2)])
def test_an_inverse_stft_by_transposed_convolution(tenon, tmp_path, taps, stride):
    x = normal(1, 66, 23)
    nodes = [node("ConvTranspose", "x w", strides=[stride], pads=[1, 0])]
    algorithms_after_checking(tenon, save(tmp_path / "m.onnx", nodes, x, w=normal(66, 1, taps)), x)


def rounded(name, scale):
    return [
        node("QuantizeLinear", f"{name} {scale} zero", f"{name}_q"),
        node("DequantizeLinear", f"{name}_q {scale} zero", f"{name}_r"),
    ]


def int8_steps_after_checking(tenon, path, x):
    """Each level must give the reference's bits, which must be within a step of the answer in floats."""
    (expected,) = tenon.run(path, {"x": x}, "--device", "reference")
    assert np.abs(expected - plain_answer(path, x)[0]).max() < 1.01 * 0.07
    np.save(tenon.folder / "x.npy", x)
    for level in LEVELS:
        flags = ("--input", f"x={tenon.folder}/x.npy", "--output-dir", tenon.folder / "level")
        (output,) = tenon.json("run", path, *flags, environment={"TENON_ISA": level})["outputs"]
        np.testing.assert_array_equal(np.load(output["file"]), expected)
    return [step["operations"] for step in tenon.json("inspect", path)["layers"]]


@pytest.mark.parametrize("kind", [np.uint8, np.int8])
@pytest.mark.parametrize(("channels", "operands"), [(20, "c_r i_r"), (70, "i_r c_r")])
def test_a_quantised_residual_is_added_in_the_epilogue(tenon, tmp_path, kind, channels, operands):
    x = normal(1, channels, 7, 9)
    nodes = [
        node("Conv", "x identity", "i"),  # which leaves the channels last
        *rounded("i", "fine"),
        node("DequantizeLinear", "w small", "w_r"),
        node("Conv", "i_r w_r", "c"),
        *rounded("c", "fine"),
        node("Sub", operands, "s"),
        *rounded("s", "coarse"),
        node("Identity", "s_r"),
    ]
    scales = {"fine": np.float32(0.031), "coarse": np.float32(0.07), "small": np.float32(0.003)}
    weights = (normal(channels, channels, 1, 1) * 30).astype(np.int8)
    identity = np.eye(channels, dtype=np.float32)[..., None, None]
    path = save(
        tmp_path / "m.onnx", nodes, x, zero=kind(np.iinfo(kind).min + 120), w=weights, identity=identity, **scales
    )
    assert any({"Conv", "Sub"} <= set(step) for step in int8_steps_after_checking(tenon, path, x))


def test_a_chain_on_one_quantised_tensor_is_one_table(tenon, tmp_path):
    x = normal(3, 301) * 2
    nodes = [
        *rounded("x", "fine"),
        node("Sigmoid", "x_r", "g"),
        *rounded("g", "fine"),
        node("Mul", "x_r g_r", "s"),
        *rounded("s", "coarse"),
        node("Identity", "s_r"),
    ]
    path = save(tmp_path / "m.onnx", nodes, x, zero=np.int8(3), fine=np.float32(0.031), coarse=np.float32(0.07))
    assert any({"Sigmoid", "Mul"} <= set(step) for step in int8_steps_after_checking(tenon, path, x))
