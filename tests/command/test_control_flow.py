"""Shapes and branches that depend on data, against ONNX Runtime."""

import time

import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import assert_close
from onnx import TensorProto, helper
from onnx_writer import node, save

FLOAT, INT64, BOOL = TensorProto.FLOAT, TensorProto.INT64, TensorProto.BOOL
X = np.random.default_rng(0).normal(size=(5, 4)).astype(np.float32)


def subgraph(nodes, outputs, inputs=None):
    """Ports map names to a type, or to a type and a shape."""

    def ports(named):
        pairs = {name: kind if isinstance(kind, tuple) else (kind, None) for name, kind in (named or {}).items()}
        return [helper.make_tensor_value_info(name, *pair) for name, pair in pairs.items()]

    return helper.make_graph(nodes, "inner", ports(inputs), ports(outputs))


def branches(condition, result, yes, no):
    graphs = [subgraph(nodes, {nodes[-1].output[0]: FLOAT}) for nodes in (yes, no)]
    return node("If", condition, result, then_branch=graphs[0], else_branch=graphs[1])


def loop(inputs, results, nodes, stacked=None, tag=""):
    """The body reads i, c and v, and writes go and w. A nested one adds a tag to those names."""
    given = {f"i{tag}": (INT64, []), f"c{tag}": (BOOL, []), f"v{tag}": FLOAT}
    body = subgraph(nodes, {f"go{tag}": BOOL, f"w{tag}": FLOAT} | (stacked or {}), given)
    return node("Loop", inputs, results, body=body)


def agree(tenon, path, x=X, device="cpu"):
    expected = onnxruntime.InferenceSession(path).run(None, {"x": x})
    flags = ["--device", device, "--allow-cpu-fallback", "--tuning-seconds", 0]
    assert_close(tenon.run(path, {"x": x}, *flags), expected)
    return expected


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


IS_POSITIVE = [node("ReduceSum", "x", "total", keepdims=0), node("Greater", "total zero", "positive")]
ZERO = np.float32(0)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_branch_follows_the_data_and_may_change_the_shape(tenon, path, device, sign):
    choice = branches("positive", "z", [node("Concat", "x x", "a", axis=0)], [node("Neg", "x", "b")])
    save(path, [*IS_POSITIVE, choice, node("Relu", "z")], X, zero=ZERO)
    assert len(agree(tenon, path, sign * np.abs(X), device)[0]) == (10 if sign > 0 else 5)


def test_a_branch_on_a_shape_leaves_a_static_network(tenon, path):
    nodes = [node("Size", "x", "n"), node("Equal", "n twenty", "c")]
    save(path, [*nodes, branches("c", "y", [node("Relu", "x", "a")], [node("Neg", "x", "b")])], X, twenty=np.int64(20))
    agree(tenon, path)
    report = tenon.json("inspect", path)
    assert (report["depends_on_data"], len(report["layers"])) == (False, 1)


@pytest.mark.parametrize(("most", "bound"), [(0, 1e9), (4, 1e9), (50, 100), (50, 0)])
def test_a_loop_ends_by_its_count_or_its_condition(tenon, path, device, most, bound):
    body = [node("Add", "v v", "w"), node("ReduceMax", "w", "top", keepdims=0), node("Less", "top bound", "go")]
    body += [node("MatMul", "w m", "row")]
    nodes = [loop("most yes x", "y rows", body, {"row": (FLOAT, [5, 2])})]
    constants = {"most": np.int64(most), "yes": np.bool_(True), "bound": np.float32(bound), "m": X[:4, :2]}
    agree(tenon, save(path, nodes, X, outputs="y rows", **constants), device=device)


def test_nested_loops_grow_a_variable_and_read_the_graphs_around_them(tenon, path):
    inner = [node("Gather", "x i", "row"), node("Add", "v2 row", "w2"), node("Identity", "c2", "go2")]
    outer = [loop("i c v", "u", inner, tag="2"), node("Concat", "u x", "w", axis=0), node("Identity", "c", "go")]
    save(path, [loop("four yes x", "y", outer)], X, four=np.int64(4), yes=np.bool_(True))
    assert agree(tenon, path)[0].shape == (25, 4)


def test_a_scan_goes_along_any_axis_either_way(tenon, path):
    body = subgraph(
        [node("Add", "s e", "t"), node("Mul", "t e", "o")], {"t": FLOAT, "o": FLOAT}, {"s": FLOAT, "e": FLOAT}
    )
    ways = {"scan_input_axes": [-1], "scan_input_directions": [1], "scan_output_axes": [1]}
    scan = node("Scan", "start x", "y z", body=body, num_scan_inputs=1, scan_output_directions=[1], **ways)
    agree(tenon, save(path, [scan], X, outputs="y z", start=X[:, 0]))


def test_an_endless_loop_is_refused_quickly_and_the_limit_can_be_raised(tenon, path, tmp_path):
    body = [node("Neg", "v", "w"), node("Identity", "c", "go")]
    np.save(tmp_path / "x.npy", X)
    command = ["run", path, "--input", tmp_path / "x.npy", "--output-dir", tmp_path]
    save(path, [loop("- yes x", "y", body)], X, yes=np.bool_(True))
    start = time.monotonic()
    assert "limit of 100000 turns" in tenon(*command, status=1).stderr
    assert time.monotonic() - start < 60
    save(path, [loop("n yes x", "y", body)], X, yes=np.bool_(True), n=np.int64(100_001))
    assert "--max-turns" in tenon(*command, status=1).stderr
    tenon(*command, "--max-turns", 100_001)
    assert np.array_equal(np.load(tmp_path / "output_0.npy"), -X)


def test_what_a_loop_stacks_counts_in_the_limit_on_memory(tenon, path):
    body = [node("Neg", "v", "w"), node("Identity", "c", "go"), node("Relu", "v", "kept")]
    x = np.zeros((256, 256), np.float32)
    save(path, [loop("- yes x", "last y", body, {"kept": FLOAT})], x, yes=np.bool_(True))
    assert "--max-bytes" in tenon("inspect", path, "--max-bytes", "32MB", status=1).stderr


def with_functions(path, functions):
    model = onnx.load(path)
    model.functions.extend(functions)
    model.opset_import.append(helper.make_opsetid("own", 1))
    onnx.save(model, path)
    return path


def function(name, inputs, outputs, nodes, **more):
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("own", 1)]
    return helper.make_function("own", name, inputs.split(), outputs.split(), nodes, opsets, **more)


def referring(layer, name, argument):
    layer.attribute.append(onnx.AttributeProto(name=name, ref_attr_name=argument, type=onnx.AttributeProto.FLOAT))
    return layer


def test_functions_call_each_other_with_attributes_defaults_and_optional_inputs(tenon, path):
    body = [referring(node("LeakyRelu", "a", "t"), "alpha", "slope"), node("Clip", "t low", "b")]
    leaky = function("Leaky", "a low", "b", body, attribute_protos=[helper.make_attribute("slope", 0.5)])
    calls = [referring(node("Leaky", "a", "t", domain="own"), "slope", "first"), node("Leaky", "t", "b", domain="own")]
    twice = function("Twice", "a", "b", calls, attributes=["first"])
    nodes = [node("Twice", "x", "t", domain="own", first=0.25), node("Leaky", "t low", domain="own", slope=3.0)]
    with_functions(save(path, nodes, X, low=np.float32(-0.4)), [leaky, twice])
    assert_close(tenon.run(path, {"x": X}), [np.maximum(np.where(X < 0, X * 0.25 * 0.5 * 3, X), np.float32(-0.4))])
    tenon("check", path)


def test_a_function_that_calls_itself_is_refused(tenon, path):
    calls = [node("Again", "a", "t", domain="own"), node("Again", "t", "b", domain="own")]
    with_functions(save(path, [node("Again", "x", domain="own")], X), [function("Again", "a", "b", calls)])
    assert "--max-nesting" in tenon("inspect", path, status=1).stderr


def test_a_refusal_lists_what_subgraphs_and_functions_lack_and_suggests_only_cuts_that_help(tenon, path):
    def refusal(nodes, functions=()):
        return tenon("inspect", with_functions(save(path, nodes, X, zero=ZERO), functions), status=1).stderr

    choice = branches("positive", "t", [node("Det", "x", "a")], [node("Wrapped", "x", "b", domain="own")])
    wrapped = function("Wrapped", "a", "b", [node("Bernoulli", "a", "b")])
    said = refusal([*IS_POSITIVE, choice, node("Relu", "t")], [wrapped])
    assert "Bernoulli, Det" in said
    assert "--output" not in said
    late = refusal([node("Relu", "x", "a"), node("Neg", "a", "b"), node("Det", "b")])
    assert "reads 'b', which LoadOptions::outputs or --output" in late
    early = refusal([node("Bernoulli", "x", "a"), node("Relu", "a", "b"), node("Neg", "b")])
    assert "writes 'a', which LoadOptions::inputs or --start-at" in early
    assert "--output" not in early
    assert_close(tenon.run(path, {"a": X}, "--start-at", "a"), [-np.maximum(X, 0)])


def test_a_start_has_the_type_that_its_layer_gives_and_other_inputs_stay_if_they_are_needed(tenon, path):
    save(path, [node("ArgMax", "x", "best", axis=1), node("GatherElements", "x best", axis=1)], X)
    best = np.int64([[3], [0], [1], [2], [0]])
    assert_close(tenon.run(path, {"best": best, "x": X}, "--start-at", "best"), [np.take_along_axis(X, best, 1)])


def detector(path):
    """A head that the file lists after the suppression, though it does not depend on that."""
    nodes = [
        node("MatMul", "x w", "boxes"),
        node("MatMul", "v x_t", "scores"),
        node("Transpose", "x", "x_t", perm=[0, 2, 1]),
        node("NonMaxSuppression", "boxes scores most iou least", "kept"),
        node("MatMul", "x w2", "features"),
        node("Gather", "kept two", "which", axis=1),
        node("Gather", "features which", "picked", axis=1),
        node("Sigmoid", "picked"),
    ]
    rng = np.random.default_rng(1)
    x = rng.uniform(-1, 1, (1, 40, 6)).astype(np.float32)
    weights = {name: rng.normal(size=shape).astype(np.float32) for name, shape in [("w", (6, 4)), ("w2", (6, 7))]}
    settings = {"most": np.int64([9]), "iou": np.float32([0.3]), "least": np.float32([0.5]), "two": np.int64(2)}
    save(path, nodes, x, v=rng.normal(size=(1, 3, 6)).astype(np.float32), **weights, **settings)
    return x


def test_the_static_parts_around_a_suppression_stay_together_and_its_extents_are_open(tenon, path):
    agree(tenon, path, detector(path))
    report = tenon.json("inspect", path)
    names = [layer["name"] for layer in report["layers"]]
    assert names.index("features") < names.index("kept")
    assert report["layers"][names.index("kept")]["shape"] == [-1, 3]
    assert report["outputs"][0]["shape"] == [1, -1, 7]
    assert "[1, ?, 7]" in tenon("inspect", path).stdout
    tenon("check", path)
    profile = tenon.json("bench", path, "--seconds", 0.05, "--profile")["results"][0]["profile"]
    assert "kept" in [layer["name"] for layer in profile["layers"]]


def test_a_gpu_leaves_a_suppression_to_the_cpu_only_if_it_may(tenon, path, gpu, tmp_path):
    np.save(tmp_path / "x.npy", x := detector(path))
    command = ["run", path, "--device", gpu, "--input", tmp_path / "x.npy", "--output-dir", tmp_path]
    assert "--allow-cpu-fallback" in tenon(*command, "--tuning-seconds", 0, status=1).stderr
    agree(tenon, path, x, gpu)
    assert "(NonMaxSuppression) runs on the cpu" in tenon.last.stderr


def test_open_sizes_are_listed_without_a_shape(tenon, path):
    nodes = [node("Conv", "x w", "c", strides=[2, 2]), node("GlobalAveragePool", "c")]
    model = onnx.load(save(path, nodes, np.zeros((1, 3, 8, 8), np.float32), w=np.ones((5, 3, 3, 3), np.float32)))
    for axis, name in [(0, "n"), (2, "h"), (3, "w")]:
        model.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = name
    onnx.save(model, path)
    report = tenon.json("inspect", path)
    assert [port["shape"] for port in report["inputs"] + report["outputs"]] == [[-1, 3, -1, -1], [-1, 5, 1, 1]]
    assert report["layers"][0]["shape"] == [-1, 5, -1, -1]
    assert report["parameters"] == 135
    assert "--shape" in tenon("bench", path, status=1).stderr


class RandomGraph:
    """Matrices of four columns, whose numbers of rows depend on the data."""

    def __init__(self, seed):
        self.rng, self.constants, self.names = np.random.default_rng(seed), {}, 0

    def name(self):
        self.names += 1
        return f"t{self.names}"

    def constant(self, value):
        self.constants[name := self.name()] = value
        return name

    def add(self, nodes, kind, *inputs, **attributes):
        nodes.append(node(kind, " ".join(inputs), name := self.name(), **attributes))
        return name

    def chain(self, nodes, known, count, depth):
        known = list(known)
        for _ in range(count):
            known.append(self.layer(nodes, known[-self.rng.integers(1, min(len(known), 3) + 1)], known, depth))
        return self.add(nodes, "Identity", known[-1])

    def layer(self, nodes, x, known, depth):
        def add(*arguments, **attributes):
            return self.add(nodes, *arguments, **attributes)

        def ints(*values):
            return self.constant(np.int64(values))

        def keeps():
            column = add("Gather", x, self.constant(np.int64(self.rng.integers(4))), axis=1)
            return add("Greater", column, self.constant(np.float32(self.rng.normal(-0.3, 0.3))))

        def count():
            return add("ReduceSum", add("Cast", keeps(), to=INT64))

        def padded(rows):  # so that there always is one
            return add("Concat", rows, self.constant(self.rng.normal(size=(1, 4)).astype(np.float32)), axis=0)

        kind = self.rng.integers(10 if depth < 2 else 8)
        if kind == 0:
            return add("Tanh", add("MatMul", x, self.constant(self.rng.normal(size=(4, 4)).astype(np.float32))))
        if kind == 1:
            return add("Sub", x, add("ReduceMean", self.rng.choice(known), axes=[0]))
        if kind == 2:
            return add("Concat", x, self.rng.choice(known), axis=0)
        if kind == 3:
            return padded(add("Compress", x, keeps(), axis=0))
        if kind == 4:
            return padded(add("GatherND", x, add("Transpose", add("NonZero", keeps()))))
        if kind == 5:
            return padded(add("Slice", x, count(), ints(1 << 40), ints(0)))
        if kind == 6:
            nodes.append(node("TopK", f"{x} {count()}", f"{(best := self.name())} {self.name()}", axis=0))
            return padded(best)
        if kind == 7:
            shape = add("Shape", x)
            return add("Reshape", add("CumSum", add("Reshape", x, ints(-1)), self.constant(np.int64(0))), shape)
        if kind == 8:
            sides = [[], []]
            for side in sides:
                self.chain(side, [*known, x], 2, depth + 1)
            is_odd = add("Equal", add("Mod", count(), ints(2)), ints(1))
            nodes.append(branches(is_odd, result := self.name(), *sides))
            return result
        tag, body = self.name(), []
        body.append(node("Identity", self.chain(body, [x, f"v{tag}"], 2, depth + 1), f"w{tag}"))
        body.append(node("Identity", f"c{tag}", f"go{tag}"))
        turns = add("Squeeze", add("Mod", count(), ints(3)))
        nodes.append(loop(f"{turns} {self.constant(np.bool_(True))} {x}", result := self.name(), body, tag=tag))
        return result


@pytest.mark.parametrize("seed", range(60))
def test_random_graphs_with_data_dependent_parts(tenon, path, seed):
    graph, nodes = RandomGraph(seed), []
    nodes.append(node("Identity", graph.chain(nodes, ["x"], 7, 0)))
    x = graph.rng.normal(size=(9, 4)).astype(np.float32)
    save(path, nodes, x, **graph.constants)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    expected = onnxruntime.InferenceSession(path, options).run(None, {"x": x})
    assert_close(tenon.run(path, {"x": x}), expected, tolerance=2e-4)
    assert tenon.json("inspect", path)["layers"]
