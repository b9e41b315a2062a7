"""Fusion by pattern, subgraphs, and steps with several outputs, through ONNX files."""

import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import assert_close
from onnx import helper
from onnx_writer import node, save

X = np.random.default_rng(0).standard_normal((2, 5, 7), np.float32) * 3
NUMBERS = {
    name: np.float32(value)
    for name, value in {"zero": 0, "half": 0.5, "one": 1, "root2": 2**0.5, "three": 3, "six": 6}.items()
}


def steps_after_checking(tenon, path, x=X):
    assert_close(tenon.run(path, {"x": x}), onnxruntime.InferenceSession(path).run(None, {"x": x}))
    return tenon.json("inspect", path)["layers"]


def gelu(divisor="root2"):
    return [node("Div", f"x {divisor}", "a"), node("Erf", "a", "b"), node("Add", "b one", "c"), node("Mul", "x c", "d")]


@pytest.mark.parametrize(
    "nodes",
    [
        [node("Sigmoid", "x", "a"), node("Mul", "a x")],
        [node("Softplus", "x", "a"), node("Tanh", "a", "b"), node("Mul", "x b")],
        [node("Add", "three x", "a"), node("Clip", "a zero six", "b"), node("Mul", "b x", "c"), node("Div", "c six")],
        [*gelu(), node("Mul", "half d")],
    ],
    ids=["swish", "mish", "hard_swish", "gelu"],
)
def test_a_spelled_out_activation_is_one_step(tenon, tmp_path, nodes):
    (step,) = steps_after_checking(tenon, save(tmp_path / "m.onnx", nodes, X, **NUMBERS))
    assert sorted(step["operations"]) == sorted(one.op_type for one in nodes)
    assert step["algorithm"] == "element-wise"


@pytest.mark.parametrize(
    ("nodes", "outputs"),
    [
        ([*gelu("three"), node("Mul", "half d")], "y"),
        ([*gelu(), node("Mul", "half d")], "y b"),
        ([node("Neg", "x", "z"), node("Sigmoid", "z", "a"), node("Mul", "a x")], "y"),
    ],
    ids=["another constant", "an inner result is read", "another input"],
)
def test_a_near_miss_is_left_alone(tenon, tmp_path, nodes, outputs):
    steps = steps_after_checking(tenon, save(tmp_path / "m.onnx", nodes, X, outputs=outputs, **NUMBERS))
    assert [step["algorithm"] for step in steps] != ["element-wise"]


def branch(*nodes):
    result = helper.make_tensor_value_info(nodes[-1].output[0], onnx.TensorProto.FLOAT, None)
    return helper.make_graph(nodes, "branch", [], [result])


def test_if_takes_the_branch_that_its_input_names(tenon, tmp_path, device):
    branches = {
        "then_branch": branch(node("Add", "a one", "t")),
        "else_branch": branch(node("Concat", "a x", "e", axis=0)),
    }
    path = save(tmp_path / "m.onnx", [node("Relu", "x", "a"), node("If", "flag", **branches)], X, **NUMBERS)
    model = onnx.load(path)
    model.graph.input.append(helper.make_tensor_value_info("flag", onnx.TensorProto.BOOL, []))
    onnx.save(model, path)
    for flag in (True, False):
        inputs = {"x": X, "flag": np.array(flag)}
        assert_close(tenon.run(path, inputs, "--device", device), onnxruntime.InferenceSession(path).run(None, inputs))


def test_nesting_has_a_limit(tenon, tmp_path):
    last = node("Neg", "x", "v0")
    for depth in range(1, 5):
        other = branch(node("Abs", "x", f"w{depth}"))
        last = node("If", "yes", f"v{depth}", then_branch=branch(last), else_branch=other)
    path = save(tmp_path / "m.onnx", [last], X, outputs="v4", yes=np.array(True))
    assert_close(tenon.run(path, {"x": X}), [-X])
    assert "--max-nesting" in tenon("inspect", path, "--max-nesting", 3, status=1).stderr


@pytest.mark.parametrize("largest", [0, 1])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_both_outputs_of_top_k_feed_later_steps(tenon, tmp_path, axis, largest):
    nodes = [
        node("TopK", "x k", "values positions", axis=axis, largest=largest),
        node("Cast", "positions", "numbers", to=onnx.TensorProto.FLOAT),
        node("Add", "values numbers"),
    ]
    steps_after_checking(tenon, save(tmp_path / "m.onnx", nodes, np.round(X), k=np.int64([2])), np.round(X))


def test_quantize_keeps_subgraphs_and_booleans(tenon, tmp_path):
    random = np.random.default_rng(1)
    x, w = random.standard_normal((8, 3, 6, 6), np.float32), random.standard_normal((4, 3, 3, 3), np.float32)
    nodes = [
        node("Conv", "x w", "a"),
        node("If", "yes", "b", then_branch=branch(node("Neg", "a", "t")), else_branch=branch(node("Abs", "a", "e"))),
        node("Greater", "b zero", "mask"),
        node("Where", "mask b zero"),
    ]
    path = save(tmp_path / "m.onnx", nodes, x[:1], w=w, yes=np.array(True), zero=np.float32(0))
    (tmp_path / "samples").mkdir()
    np.save(tmp_path / "samples/x.npy", x)
    tenon("quantize", path, "--calibration", tmp_path / "samples", "--output", tmp_path / "q.onnx")
    expected, actual = (onnxruntime.InferenceSession(p).run(None, {"x": x[:1]}) for p in (path, tmp_path / "q.onnx"))
    assert_close(actual, expected, 0.05)
    assert_close(tenon.run(tmp_path / "q.onnx", {"x": x[:1]}), actual, 0.02)
