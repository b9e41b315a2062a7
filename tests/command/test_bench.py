"""What tenon bench reports, and in which forms. The unit tests try its judgements on recorded numbers."""

import csv
import json
import os
import re

import onnx
import pytest
from test_command import save_model

QUICK = ("--seconds", 0.05)


def test_models_and_thread_counts_are_compared_with_the_first(tenon, digits):
    model = digits / "digits.onnx"
    results = tenon.json("bench", model, model, "--threads", "1,2", "--device", "cpu,reference", *QUICK)["results"]
    assert [(one["device"], one["threads"]) for one in results] == [("cpu", 1), ("cpu", 2), ("reference", 1)] * 2
    assert [one["verdict"] == "baseline" for one in results] == [True] + [False] * 5
    for one in results:
        assert (one["model"], one["stable"]) == (str(model), not one["doubts"])
        assert 0 < one["min_ms"] <= one["p10_ms"] <= one["median_ms"] <= one["p90_ms"] <= one["p99_ms"]
        assert one["low_ms"] <= one["median_ms"] <= one["high_ms"]
        assert min(one[key] for key in ("load_ms", "compile_ms", "first_run_ms", "peak_bytes", "runs")) > 0


def test_a_sweep_ends_at_the_default_and_cores_are_reported(tenon, digits):
    def results(*flags):
        return tenon.json("bench", digits / "digits.onnx", *QUICK, *flags)["results"]

    counts = [one["threads"] for one in results("--sweep")]
    assert (counts[0], counts[-1]) == (1, results()[0]["threads"])
    core = max(os.sched_getaffinity(0))
    (pinned,) = results("--cores", core, "--threads", 3)
    assert (pinned["cores"], pinned["mask"], pinned["pinned"]) == (str(core), hex(1 << core), True)
    assert "too many threads: 3 share 1 core" in pinned["doubts"]
    assert "may not use core 4096" in tenon("bench", digits / "digits.onnx", "--cores", 4096, status=1).stderr


@pytest.mark.parametrize(
    ("flags", "macs", "name"),
    [
        ("conv --shape 1x4x8x8 --kernel 1x3 --stride 2 --filters 6 --groups 2", 4 * 4 * 6 * 2 * 3, "conv 1x3/2 to 6"),
        ("depthwise --shape 1x8x8x4 --nhwc --padding 0", 6 * 6 * 4 * 9, "depthwise 3x3/1"),
        ("matmul --shape 3x5 --shape 5x7", 105, "matmul of 3x5 and 5x7"),
        ("max_pool --shape 1x3x16x16 --kernel 4", 0, "max_pool 4x4/4"),
        ("resize --shape 1x3x16x16 --size 4x5 --antialias", 0, "resize bilinear to 4x5"),
    ],
)
def test_one_operation_needs_no_model(tenon, flags, macs, name):
    (result,) = tenon.json("bench", "--op", *flags.split(), "--profile", *QUICK)["results"]
    assert result["model"].startswith(name)
    assert sum(row["macs"] for row in result["profile"]["layers"]) == macs


SHAPES = {"1d": "1x2x9", "3d": "1x2x5x5x5"}


def test_every_operation_can_be_timed(tenon, device):
    (names,) = re.findall(r"\{(relu,.*?)\}", tenon("bench", "--op", "nothing", status=2).stderr)
    assert {"cast", "cumsum", "concatenate", "conv3d", "warp_affine"} < set(names.split(","))
    for suffix in ("1d", "3d", ""):
        ops = [name for name in names.split(",") if (name[-2:] if name[-2:] in SHAPES else "") == suffix]
        flags = ("--shape", SHAPES.get(suffix, "1x2x6x6"), "--size", "4x4", "--device", device, "--seconds", 0.001)
        results = tenon.json("bench", *(word for op in ops for word in ("--op", op)), *flags)["results"]
        assert [one["model"].split()[1] for one in results] == ops
        assert min(one["gb_per_s"] for one in results) > 0


def test_a_type_and_a_sweep(tenon):
    def names(*flags):
        return [one["model"] for one in tenon.json("bench", "--op", *flags, "--seconds", 0.001)["results"]]

    assert names("add", "--type", "int16", "--shape", "2xN", "--shape", "N", "--each-n", "3,8..20") == [
        f"int16 add of 2x{n} and {n}" for n in (3, 8, 16)
    ]
    assert names("matmul", "--shape", "NxN", "--each-n", "4,5") == ["matmul of 4x4 and 4x4", "matmul of 5x5 and 5x5"]
    assert "--each-n" in tenon("bench", "--op", "exp", "--shape", "N", status=1).stderr
    assert "16..1024" in tenon("bench", "--op", "exp", "--shape", "N", "--each-n", "many", status=1).stderr


def test_what_an_operation_lacks_is_named(tenon):
    assert "--shape" in tenon("bench", "--op", "relu", status=1).stderr
    assert "--size" in tenon("bench", "--op", "resize", "--shape", "1x1x2x2", status=1).stderr
    tenon("bench", status=2)
    tenon("bench", "model.onnx", "--kernel", 3, status=2)


def test_streams_share_the_weights(tenon, digits, device):
    command = ("bench", digits / "digits.onnx", "--device", device, "--threads", 1, *QUICK)
    (one,), (three,) = (tenon.json(*command, "--streams", count)["results"] for count in (1, 3))
    assert (three["streams"], three["fps"]) == (3, pytest.approx(1000 / three["median_ms"]))
    assert one["peak_bytes"] < three["peak_bytes"] < 3 * one["peak_bytes"]


def test_a_profile_has_a_row_for_each_step_and_transfer(tenon, digits, device, tmp_path):
    model, trace = digits / "digits.onnx", tmp_path / "trace.json"
    profile = tenon.json("bench", model, "--device", device, "--trace", trace, *QUICK)["results"][0]["profile"]
    steps = [
        (one["name"], one["device"], one["macs"]) for one in tenon.json("inspect", model, "--device", device)["layers"]
    ]
    rows = profile["layers"]
    assert [(row["name"], row["device"], row["macs"]) for row in rows if row["kind"] == "step"] == steps
    transfers = [(row["kind"], row["bytes"]) for row in rows if row["kind"] != "step"]
    assert transfers == ([] if device == "cpu" else [("upload", 28 * 28 * 4), ("download", 10 * 4)])
    assert all(row["ms"] > 0 and row["share_of_limit"] > 0 and bool(row["isa"]) == (device == "cpu") for row in rows)
    assert sum(row["ms"] for row in rows) == pytest.approx(profile["layers_ms"])
    assert profile["findings"]
    events = [event for event in json.loads(trace.read_text())["traceEvents"] if event["ph"] == "X"]
    assert [(event["name"], event["dur"]) for event in events] == [
        (row["name"], pytest.approx(1000 * row["ms"], abs=1e-3)) for row in rows
    ]
    assert events[1]["ts"] == events[0]["dur"]


def test_names_stay_plain_text_in_every_form(tenon, tmp_path):
    path = save_model(tmp_path, "g (float[9] x) => (float[9] y) { a = Relu(x) y = Softmax(a) }")
    model = onnx.load(path)
    model.graph.node[0].name, model.graph.node[1].name = '=1+1,"é"\n\\', "\x1b[2J\x9b\u202e@@"
    path.write_bytes(model.SerializeToString().replace(b"@@", b"\xff\xfe"))
    command = ("bench", path, "--profile", *QUICK)
    assert all(line.isprintable() for line in tenon(*command, "--trace", tmp_path / "trace.json").stdout.split("\n"))
    names = [event["name"] for event in json.loads((tmp_path / "trace.json").read_text())["traceEvents"][1:]]
    assert names == ['=1+1,"é"?\\', "?[2J????"]
    assert [row["name"] for row in csv.DictReader(tenon(*command, "--csv").stdout.splitlines())] == [
        "'" + names[0],
        names[1],
    ]
    assert tenon.json(*command)["results"][0]["profile"]["layers"][0]["name"] == model.graph.node[0].name
    assert tenon.last.stdout.isascii()
    (row,) = csv.DictReader(tenon("bench", path, "--csv", *QUICK).stdout.splitlines())
    assert float(row["median_ms"]) > 0
