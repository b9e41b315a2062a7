import gzip
import json
import os
import platform
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from array_bridge import Maker, Tenon

ROOT = Path(__file__).parents[2]
onnxruntime.set_default_logger_severity(4)


class Command:
    """The tenon command, and the examples that were built beside it."""

    def __init__(self, folder):
        self.folder = folder
        self.bin = Path(os.environ.get("TENON_TEST_BIN", ROOT / "build/bin"))

    def outcome(self, *arguments, program="tenon", environment=None):
        self.last = subprocess.run(
            [self.bin / program, *map(str, arguments)],
            capture_output=True,
            text=True,
            timeout=600,
            env=os.environ | (environment or {}),
            check=False,
        )
        return self.last

    def __call__(self, *arguments, status=0, **options):
        done = self.outcome(*arguments, **options)
        assert done.returncode == status, done.stderr
        assert status == 0 or (done.stderr and not done.stdout)
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def run(self, model, inputs, *flags):
        for position, (name, array) in enumerate(inputs.items()):
            np.save(self.folder / f"input_{position}.npy", array)
            flags += ("--input", f"{name}={self.folder}/input_{position}.npy")
        report = self.json("run", model, "--output-dir", self.folder / "results", *flags)
        return [np.load(output["file"]) for output in report["outputs"]]


def assert_close(actual, expected, tolerance=2e-5, names=None):
    """For lists of outputs. The tolerance is a share of each one's largest finite magnitude. Booleans come as bytes."""
    for position, (got, wanted) in enumerate(zip(actual, expected, strict=True)):
        name = names[position] if names else f"output {position}"
        assert (got.shape, got.dtype) == (wanted.shape, np.uint8 if wanted.dtype == bool else wanted.dtype), name
        largest = np.abs(wanted[np.isfinite(wanted)].astype(float)).max(initial=0)
        np.testing.assert_allclose(got, wanted, rtol=0, atol=tolerance * largest, err_msg=name)


@pytest.fixture
def tenon(tmp_path):
    return Command(tmp_path)


def path_from(variable):
    if variable not in os.environ:
        pytest.skip(f"{variable} is not set")
    return Path(os.environ[variable])


@pytest.fixture
def models():
    return path_from("TENON_TEST_MODELS")


@pytest.fixture
def mnist(models):
    def read(kind, header):
        (path,) = (models / "mnist").glob(f"t10k-{kind}*.gz")
        return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header)

    return read("images", 16).reshape(-1, 1, 28, 28).astype(np.float32) / 255, read("labels", 8)


def open_the_batch_of_mnist(path, copy):
    """Frees it in the input and in one Reshape, so that one run takes all the digits. Gives the input's name."""
    model = onnx.load(path)
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    (image,) = [port for port in model.graph.input if port.name not in weights]
    image.type.tensor_type.shape.dim[0].dim_param = "batch"
    (flatten,) = [node for node in model.graph.node if node.op_type == "Reshape" and node.input[0] not in weights]
    weights[flatten.input[1]].CopyFrom(onnx.numpy_helper.from_array(np.int64([-1, 256]), flatten.input[1]))
    onnx.save(model, copy)
    return image.name


@pytest.fixture
def resnet50():
    return path_from("TENON_TEST_RESNET50")


@pytest.fixture
def digits():
    return ROOT / "examples/digits"


def require_arithmetic(tenon, precision):
    if f"{precision} on request" not in tenon("devices").stdout:
        pytest.skip(f"this processor has no {precision} arithmetic")


def require_named(device):
    if device != "cpu" and device not in os.environ.get("TENON_TEST_GPUS", "").split():
        pytest.skip(f"TENON_TEST_GPUS does not name {device}")
    return device


@pytest.fixture(params=["opencl", "vulkan"])
def gpu(request):
    return require_named(request.param)


@pytest.fixture(params=["cpu", "opencl", "vulkan"])
def device(request):
    return require_named(request.param)


LEVELS = ["scalar", "sse2", "avx2"] if platform.machine() == "x86_64" else ["scalar"]


@pytest.fixture(params=["cpu", "cpu-device", "reference", *LEVELS, "opencl", "vulkan"])
def t(request):
    """The library's operations, on each device and instruction set."""
    return Tenon(require_named(request.param) if request.param in ("opencl", "vulkan") else request.param)


@pytest.fixture
def make(request):
    return Maker(list(request.node.originalname.encode()))
