"""TFLite's subgraphs, variables, detection and bundles, against LiteRT."""

import io
import zipfile

import numpy as np
import pytest
from conftest import assert_close
from tflite_cases import control_flow, floats, post_process
from tflite_writer import Writer, run_litert


@pytest.mark.parametrize("sign", [1, -1])
def test_loops_and_branches_that_write_variables(tenon, tmp_path, device, sign):
    control_flow(w := Writer(), sign)
    path = w.save(tmp_path / "flow.tflite")
    outputs = tenon.run(path, w.inputs, "--device", device, "--allow-cpu-fallback", "--tuning-seconds", 0)
    assert_close(outputs, run_litert(path, w.inputs))


def keras_rnn(w, rows_replaced):
    """A SimpleRNN as the converter writes it. With `rows_replaced` above 1, its list shrinks in each turn."""
    condition, body = w.subgraph(), w.subgraph()
    kinds = [(np.int32, []), (np.float32, [9, 2, 5]), (np.float32, [2, 5]), (np.float32, [4, 2, 3])]
    turn, *_ = (condition.parameter(*kind) for kind in kinds)
    condition.output("LESS", turn, np.int32(4), dtype=bool)
    turn, results, state, sequence = (body.parameter(*kind) for kind in kinds)
    row = body.step("GATHER", sequence, turn, shape=[2, 3], options="Gather")
    products = [
        body.step("FULLY_CONNECTED", x, floats(5, n), floats(5), shape=[2, 5], options="FullyConnected")
        for x, n in [(row, 3), (state, 5)]
    ]
    state = body.step("TANH", body.step("ADD", *products))

    def starting_with(scalar, rest):
        head = body.step("RESHAPE", scalar, [1], dtype=np.int32)
        return body.step("CONCATENATION", head, [rest, rest], dtype=np.int32, options="Concatenation")

    after, resumed = (body.step("ADD", turn, np.int32(n), dtype=np.int32) for n in (1, rows_replaced))
    front = body.step("SLICE", results, [0, 0, 0], starting_with(turn, -1))
    back = body.step("SLICE", results, starting_with(resumed, 0), [-1, -1, -1])
    results = body.step("CONCATENATION", front, body.step("RESHAPE", state, [1, 2, 5]), back, options="Concatenation")
    body.graph.outputs += [after, results, state, sequence]
    parts = {"options": "While", "condSubgraphIndex": condition.number, "bodySubgraphIndex": body.number}
    starts = np.int32(0), floats(9, 2, 5), floats(2, 5), w.input(floats(4, 2, 3))
    w.graph.outputs += w.step("WHILE", *starts, dtype=[dtype for dtype, _ in kinds], **parts)[1:3]


@pytest.mark.parametrize("rows_replaced", [1, 2])
def test_a_keras_loop_multiplies_its_inputs_once_and_has_a_static_body(tenon, tmp_path, rows_replaced):
    keras_rnn(w := Writer(), rows_replaced)
    path = w.save(tmp_path / "rnn.tflite")
    assert_close(tenon.run(path, w.inputs), run_litert(path, w.inputs))
    layers = tenon.json("inspect", path)["layers"]
    assert any(layer["macs"] and layer["shape"] == [8, 5] for layer in layers)
    assert any(layer["algorithm"] == "shape from data" for layer in layers) == (rows_replaced > 1)


def test_limits_and_missing_operators_reach_into_subgraphs(tenon, tmp_path):
    control_flow(w := Writer(), 1)
    path = w.save(tmp_path / "flow.tflite")
    tenon("check", path)
    assert "--max-nesting" in tenon("inspect", path, "--max-nesting", 1, status=1).stderr
    inner = w.subgraph()
    inner.output("MATRIX_DIAG", inner.parameter(np.float32))
    numbers = {"thenSubgraphIndex": inner.number, "elseSubgraphIndex": inner.number}
    w.output("IF", np.bool_([True]), w.graph.inputs[0], options="If", **numbers)
    assert "lacks: MATRIX_DIAG" in tenon("inspect", w.save(path), status=1).stderr


def test_a_subgraph_that_calls_itself_is_refused(tenon, tmp_path):
    w = Writer()
    x = w.input(np.float32([1]))
    w.output("IF", np.bool_([True]), x, options="If", thenSubgraphIndex=0, elseSubgraphIndex=0)
    assert "--max-nesting" in tenon("inspect", w.save(tmp_path / "endless.tflite"), status=1).stderr


@pytest.mark.parametrize(
    "settings",
    [{}, {"use_regular_nms": True, "detections_per_class": 3}, {"max_classes_per_detection": 2}, {"num_classes": 4}],
)
def test_an_ssds_post_processing(tenon, tmp_path, settings):
    post_process(w := Writer(), **settings)
    path = w.save(tmp_path / "ssd.tflite")
    expected = run_litert(path, w.inputs)
    assert expected[3] > 5
    assert_close(tenon.run(path, w.inputs), expected)


def test_a_model_starts_from_an_inner_tensor(tenon, tmp_path):
    w = Writer()
    middle = w.step("MATRIX_DIAG", w.input(np.float32([1, 2])), shape=(2, 2))
    w.output("NEG", middle)
    path, x = w.save(tmp_path / "cut.tflite"), np.float32([[1, 2], [3, 4]])
    assert "--start-at" in tenon("inspect", path, status=1).stderr
    assert_close(tenon.run(path, {w.name(middle): x}, "--start-at", w.name(middle)), [-x])


def bundle(files, method=zipfile.ZIP_STORED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, contents in files.items():
            archive.writestr(name, contents)
    return b"\0\0" + packed.getvalue()  # as MediaPipe aligns them


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_bundle_lists_its_models_and_opens_one_by_name(tenon, tmp_path, method):
    x, models = np.float32([-1, 2]), {}
    for name in ["NEG", "ABS", "SQUARE"]:
        w = Writer()
        w.output(name, w.input(x))
        models[name] = w.save(tmp_path / "one.tflite").read_bytes()
    inner = bundle({"abs.tflite": models["ABS"], "square.tflite": models["SQUARE"]}, method)
    (path := tmp_path / "hands.task").write_bytes(bundle({"neg.tflite": models["NEG"], "in.task": inner, "x.pb": b""}))

    names = ["neg.tflite", "in.task/abs.tflite", "in.task/square.tflite"]
    assert tenon.json("inspect", path)["models"] == names
    for flags in [[], ["--bundled-model", "other"]]:
        assert all(name in tenon("bench", path, *flags, status=1).stderr for name in names)
    for name, expected in [("neg.tflite", -x), ("abs", np.abs(x)), ("in.task/square.tflite", x * x)]:
        assert_close(tenon.run(path, w.inputs, "--bundled-model", name), [expected])

    (single := tmp_path / "single.task").write_bytes(bundle({"neg.tflite": models["NEG"]}, method))
    assert_close(tenon.run(single, w.inputs), [-x])
    assert "no MediaPipe bundle" in tenon("inspect", tmp_path / "one.tflite", "--bundled-model", "neg", status=1).stderr
