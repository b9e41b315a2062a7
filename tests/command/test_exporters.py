"""What the scripts in tests/exporters write runs unchanged."""

import os
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from conftest import assert_close, path_from
from tflite_writer import Interpreter, run_litert

FOLDER = os.environ.get("TENON_TEST_EXPORTED")
NAMES = sorted(path.name for path in Path(FOLDER).iterdir() if path.suffix != ".data") if FOLDER else ["any"]


def random_input(shape):
    """An open extent differs from the one that the model was exported with."""
    extents = [
        extent if isinstance(extent, int) and extent > 0 else (3, 64, 96, 128)[axis]
        for axis, extent in enumerate(shape)
    ]
    return np.random.default_rng(0).standard_normal(extents, np.float32)


@pytest.mark.parametrize("name", NAMES)
def test_an_exported_model_matches_its_own_runtime(tenon, name, device):
    path = path_from("TENON_TEST_EXPORTED") / name
    if path.suffix == ".onnx":
        peer = onnxruntime.InferenceSession(path)
        inputs = {port.name: random_input(port.shape) for port in peer.get_inputs()}
        expected = peer.run(None, inputs)
    else:
        ports = Interpreter(str(path)).get_input_details()
        inputs = {port["name"]: random_input(port["shape_signature"].tolist()) for port in ports}
        expected = run_litert(path, inputs)
    assert_close(tenon.run(path, inputs, "--device", device, "--tuning-seconds", 0), expected, 5e-4)
