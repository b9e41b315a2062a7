"""The files that the command writes, and those that a model may read."""

import os
import resource
import signal
import stat
import subprocess
import time

import numpy as np
import onnx
import pytest
from onnx_writer import classifier, node, save
from PIL import Image
from test_darknet import Network, conv
from tflite_writer import Writer

ONE = np.float32([1])


def relu(path):
    return save(path, [node("Relu", "x")], ONE)


def with_external(path, **entries):
    weights = onnx.TensorProto(
        name="w", data_type=onnx.TensorProto.UINT8, dims=[4], data_location=onnx.TensorProto.EXTERNAL
    )
    for key, value in entries.items():
        weights.external_data.add(key=key, value=value)
    path.parent.mkdir(parents=True, exist_ok=True)
    return save(path, [node("Add", "x w")], np.zeros(4, np.uint8), w=weights)


def test_no_output_replaces_a_model_whatever_its_name(tenon, tmp_path):
    darknet, writer = Network(tmp_path, conv(4)), Writer()
    writer.output("RELU", writer.input(ONE))
    victims = [
        relu(tmp_path / "a"),
        writer.save(tmp_path / "b"),
        darknet.cfg.rename(tmp_path / "c"),
        darknet.weights.rename(tmp_path / "d"),
    ]
    (tmp_path / "link.json").symlink_to("a")
    for victim in [*victims, tmp_path / "link.json"]:
        before = victim.read_bytes()
        assert "holds a model" in tenon("bench", "--trace", victim, relu(tmp_path / "m.onnx"), status=1).stderr
        assert victim.read_bytes() == before
    (tmp_path / "trace.json").write_text("an earlier trace")
    tenon("bench", "--seconds", 0.02, "--trace", tmp_path / "trace.json", tmp_path / "m.onnx")
    assert "traceEvents" in (tmp_path / "trace.json").read_text()


def test_no_output_replaces_what_the_command_reads(tenon, tmp_path):
    np.save(tmp_path / "output_0.npy", np.zeros(4, np.uint8))
    (tmp_path / "values").write_text("abcd")
    model = with_external(tmp_path / "m.onnx", location="values")
    (tmp_path / "samples").mkdir()
    sample = tmp_path / "samples/0.png"
    Image.new("RGB", (8, 8)).save(sample)
    os.link(sample, tmp_path / "other name")
    quantize = (
        "quantize",
        classifier(tmp_path / "c.onnx", np.eye(3)),
        "--pixels",
        "0..1",
        "--calibration",
        sample.parent,
    )
    for command in [
        ("run", model, "--input", tmp_path / "output_0.npy", "--output-dir", tmp_path),
        ("bench", model, "--trace", tmp_path / "values"),
        ("detect", tmp_path / "c.onnx", sample, "--labels", tmp_path / "values", "--draw", tmp_path / "values"),
        (*quantize, "--output", tmp_path / "other name"),
    ]:
        assert "a file that this command reads" in tenon(*command, status=1).stderr
    assert (tmp_path / "values").read_text() == "abcd"


def test_writing_keeps_a_mode_a_link_and_standard_output(tenon, tmp_path):
    model, results = relu(tmp_path / "m.onnx"), tmp_path / "results"
    results.mkdir()
    (tmp_path / "real.npy").touch(0o600)
    (results / "output_0.npy").symlink_to("../real.npy")
    tenon.run(model, {"x": ONE})
    assert np.load(tmp_path / "real.npy") == 1
    assert stat.S_IMODE((tmp_path / "real.npy").stat().st_mode) == 0o600
    assert "traceEvents" in tenon("bench", model, "--seconds", 0.02, "--trace", "/dev/stdout").stdout


def start_run(tenon, folder, value, repeats, **keywords):
    nodes = [node("Relu", "x"), node("Tile", "x n", "z")]
    save(folder / "m.onnx", nodes, ONE, outputs="y z", n=np.int64([repeats]))
    np.save(folder / "x.npy", value * ONE)
    command = [
        tenon.bin / "tenon",
        "run",
        folder / "m.onnx",
        "--input",
        folder / "x.npy",
        "--output-dir",
        folder / "out",
    ]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **keywords)


def first_values(folder):
    assert sorted(os.listdir(folder / "out")) == ["output_0.npy", "output_1.npy"]
    return [np.load(folder / f"out/output_{i}.npy", mmap_mode="r")[0] for i in (0, 1)]


@pytest.mark.parametrize("on_full_disk", [signal.SIG_IGN, signal.SIG_DFL])
def test_outputs_appear_together_or_not_at_all(tenon, tmp_path, on_full_disk):
    def small_disk():
        signal.signal(signal.SIGXFSZ, on_full_disk)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    assert start_run(tenon, tmp_path, 1, 10_000).wait() == 0
    assert start_run(tenon, tmp_path, 2, 10_000, preexec_fn=small_disk).wait() != 0
    assert first_values(tmp_path) == [1, 1]


def test_an_interrupt_leaves_no_temporary_file(tenon, tmp_path):
    assert start_run(tenon, tmp_path, 1, 1).wait() == 0
    (tmp_path / "out/output_1.npy").unlink()
    os.mkfifo(tmp_path / "out/output_1.npy")  # which holds the command in the middle of its writing
    process = start_run(tenon, tmp_path, 2, 1_000_000)
    with open(tmp_path / "out/output_1.npy", "rb") as pipe:
        pipe.read(1)
        while process.poll() is None:
            process.send_signal(signal.SIGTERM)
            time.sleep(0.05)
    assert process.returncode == -signal.SIGTERM
    assert sorted(os.listdir(tmp_path / "out")) == ["output_0.npy", "output_1.npy"]
    assert np.load(tmp_path / "out/output_0.npy") == 1


def test_external_data_stays_in_the_models_folder(tenon, tmp_path):
    (tmp_path / "private").mkdir()
    (tmp_path / "private/notes").write_text("mine")
    (tmp_path / "upload").mkdir()
    (tmp_path / "upload/file").symlink_to("../private/notes")
    (tmp_path / "upload/folder").symlink_to("../private")
    (tmp_path / "upload-too").write_text("near")
    (tmp_path / "upload/near").symlink_to("../upload-too")
    for location in ("file", "folder/notes", "near"):
        model = with_external(tmp_path / "upload/m.onnx", location=location)
        assert "outside the model's folder" in tenon("inspect", model, status=1).stderr
    os.mkfifo(tmp_path / "upload/pipe")
    assert (
        "not a regular file"
        in tenon("inspect", with_external(tmp_path / "upload/m.onnx", location="pipe"), status=1).stderr
    )


def test_a_hugging_face_snapshot_loads_and_lengths_are_honoured(tenon, tmp_path):
    snapshot, zeros = tmp_path / "snapshots/main", {"x": np.zeros(4, np.uint8)}
    snapshot.mkdir(parents=True)
    with_external(tmp_path / "blobs/1", location="m.data", offset="2", length="4")
    (tmp_path / "blobs/2").write_text("..abcd..")
    (snapshot / "m.onnx").symlink_to("../../blobs/1")
    (snapshot / "m.data").symlink_to("../../blobs/2")
    assert tenon.run(snapshot / "m.onnx", zeros)[0].tobytes() == b"abcd"
    for entries, message in [({"length": "2"}, "its length in 'm.data' is 2"), ({"offset": "2x"}, "its offset '2x'")]:
        with_external(tmp_path / "blobs/1", location="m.data", **entries)
        assert message in tenon("inspect", snapshot / "m.onnx", status=1).stderr


def test_a_cache_that_others_can_write_to_is_not_used(tenon, tmp_path, gpu):
    cache, model = tmp_path / "cache", relu(tmp_path / "m.onnx")

    def compiled():
        command = ("bench", model, "--device", gpu, "--seconds", 0.02)
        return tenon.json(*command, environment={"TENON_CACHE_DIR": str(cache)})["results"][0]["kernels_compiled"]

    assert (compiled(), compiled()) == (1, 0)
    cache.chmod(0o777)
    assert compiled() == 1
    assert "which other users can write to" in tenon.last.stderr


def test_usage_errors_keep_names_as_text(tenon):
    assert "b?[31m?.onnx" in tenon("inspect", "a.onnx", "b\x1b[31m\n.onnx", status=2).stderr
