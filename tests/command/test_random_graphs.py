"""Random ONNX graphs against ONNX Runtime. They mix views, copies and fusions as no fixed model does."""

import os

import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import require_arithmetic
from onnx import TensorProto, helper, numpy_helper


class RandomGraph:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.nodes, self.weights = [], []
        self.input = self.normal(self.pick(1, 1, 2), self.pick(4, 8, 20), self.pick(2, 4, 6), self.pick(2, 4, 6))
        self.shapes = {"x": self.input.shape}
        makers = [self.conv] * 4 + [self.concat, self.arithmetic] * 2
        makers += [self.activation, self.gate, self.batch_norm, self.pool, self.slice, self.split, self.pad]
        makers += [self.transpose, self.shuffle, self.reshape, self.mean, self.resize, self.product]
        for _ in range(14):
            x = self.pick(*self.shapes) if self.rng.random() < 0.3 else list(self.shapes)[-1]
            if np.prod(self.shapes[x]) < 20000:
                self.pick(*makers)(x, *self.shapes[x])

    def model(self):
        names = list(self.shapes)
        outputs = {names[-1], self.pick(*names[1:])}
        graph = helper.make_graph(
            self.nodes,
            "random",
            [helper.make_tensor_value_info("x", TensorProto.FLOAT, self.input.shape)],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, self.shapes[name]) for name in sorted(outputs)],
            self.weights,
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def normal(self, *shape):
        return self.rng.standard_normal(shape, np.float32)

    def add(self, op, inputs, *shapes, **attributes):
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self.weights.append(numpy_helper.from_array(np.asarray(value), f"w{len(self.weights)}"))
            names.append(value if isinstance(value, str) else self.weights[-1].name)
        outputs = [f"v{len(self.nodes)}_{i}" for i in range(len(shapes))]
        self.shapes.update(zip(outputs, map(tuple, shapes), strict=True))
        self.nodes.append(helper.make_node(op, names, outputs, **attributes))
        return outputs[0]

    def conv(self, x, n, c, h, w):
        side, group = self.pick(1, 3), self.pick(1, 1, c)
        outputs = c if group > 1 else self.pick(c, 1, 4, 18)
        weights = self.normal(outputs, c // group, side, side) / np.float32(side * (c // group) ** 0.5)
        bias = [self.normal(outputs)] * self.pick(0, 1)
        self.add("Conv", [x, weights, *bias], (n, outputs, h, w), group=group, pads=[side // 2] * 4)

    def concat(self, x, *shape):
        axis = self.pick(0, 1, 1, 1, 2, 3)
        fits = [
            name
            for name, other in self.shapes.items()
            if np.array_equal(np.delete(other, axis), np.delete(shape, axis))
        ]
        parts = list(self.rng.permutation([x, *(self.pick(*fits) for _ in range(self.pick(1, 2)))]))
        extent = sum(self.shapes[part][axis] for part in parts)
        self.add("Concat", parts, (*shape[:axis], extent, *shape[axis + 1 :]), axis=axis)

    def arithmetic(self, x, *shape):
        fits = [
            name for name, other in self.shapes.items() if all(o in (1, s) for o, s in zip(other, shape, strict=True))
        ]
        other = self.pick(self.pick(*fits), self.pick(*fits), self.normal(shape[1], 1, 1), self.normal(shape[3]))
        self.add(self.pick("Add", "Add", "Sub", "Mul", "Max"), self.pick([x, other], [other, x]), shape)

    def activation(self, x, *shape):
        self.add(self.pick("Relu", "Tanh", "LeakyRelu", "Softmax"), [x], shape)

    def gate(self, x, *shape):
        self.add("Mul", [self.add("Sigmoid", [x], shape), x], shape)

    def batch_norm(self, x, *shape):
        values = self.normal(4, shape[1])
        self.add("BatchNormalization", [x, *values[:3], values[3] ** 2 + 1], shape)

    def pool(self, x, *shape):
        self.add(self.pick("MaxPool", "AveragePool"), [x], shape, kernel_shape=[3, 3], pads=[1] * 4)

    def slice(self, x, *shape):
        axis, step = self.pick(1, 2, 3), self.pick(1, 2, -1, -2)
        start, end = int(self.rng.integers(shape[axis])), 1000 * step
        extent = len(range(shape[axis])[start:end:step])
        self.add("Slice", [x, [start], [end], [axis], [step]], (*shape[:axis], extent, *shape[axis + 1 :]))

    def split(self, x, n, c, h, w):
        if c > 1:
            self.add("Split", [x, [c // 2, c - c // 2]], (n, c // 2, h, w), (n, c - c // 2, h, w), axis=1)

    def pad(self, x, n, c, h, w):
        mode = self.pick("constant", "edge", "reflect" if min(h, w) > 1 else "edge")
        top, left, bottom, right = self.rng.integers(0, 2, 4).tolist()
        pads = [0, 0, top, left, 0, 0, bottom, right]
        self.add("Pad", [x, pads, np.float32(0.5)], (n, c, h + top + bottom, w + left + right), mode=mode)

    def transpose(self, x, *shape):
        order = self.rng.permutation(4).tolist()
        self.add("Transpose", [x], [shape[axis] for axis in order], perm=order)

    def shuffle(self, x, n, c, h, w):
        if c % 2 == 0:
            groups = self.add("Reshape", [x, [n, 2, c // 2, h, w]], ())
            mixed = self.add("Transpose", [groups], (), perm=[0, 2, 1, 3, 4])
            self.add("Reshape", [mixed, [n, c, h, w]], (n, c, h, w))
            self.hide(groups, mixed)

    def hide(self, *names):
        """Keeps values that are not images from being picked."""
        for name in names:
            del self.shapes[name]

    def reshape(self, x, n, c, h, w):
        shape = self.pick((n, c, w, h), (n, c * h, w, 1), (n, c, 1, h * w), (1, n * c, h, w), (n, h, c, w))
        self.add("Reshape", [x, list(shape)], shape)

    def mean(self, x, *shape):
        axes = self.pick([2, 3], [1], [0, 3])
        self.add("ReduceMean", [x, axes], [1 if axis in axes else extent for axis, extent in enumerate(shape)])

    def resize(self, x, n, c, h, w):
        self.add("Resize", [x, "", np.float32([1, 1, 2, 2])], (n, c, 2 * h, 2 * w), mode=self.pick("nearest", "linear"))

    def product(self, x, n, c, h, w):
        columns = self.pick(w, 5)
        self.add("MatMul", [x, self.normal(w, columns)], (n, c, h, columns))


def check_random_graph(tenon, seed, *flags, tolerance=2e-4):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    graph, path = RandomGraph(seed), tenon.folder / "graph.onnx"
    onnx.save(graph.model(), path)
    expected = onnxruntime.InferenceSession(path, options).run(None, {"x": graph.input})
    for got, wanted in zip(tenon.run(path, {"x": graph.input}, *flags), expected, strict=True):
        assert got.shape == wanted.shape, f"seed {seed}"
        assert np.abs(got - wanted).max() <= tolerance * max(np.abs(wanted).max(), 1), f"seed {seed}"


@pytest.mark.parametrize("first_seed", range(0, int(os.environ.get("TENON_TEST_GRAPHS", "400")), 100))
def test_random_graphs_match_onnx_runtime(tenon, first_seed):
    for seed in range(first_seed, first_seed + 100):
        check_random_graph(tenon, seed)


@pytest.mark.parametrize("first_seed", range(0, int(os.environ.get("TENON_TEST_GRAPHS", "400")), 100))
def test_random_graphs_stay_near_onnx_runtime_in_fp16(tenon, first_seed):
    require_arithmetic(tenon, "fp16")
    for seed in range(first_seed, first_seed + 100):
        check_random_graph(tenon, seed, "--precision", "fp16", tolerance=2e-2)
