"""The C interface. c_interface.c has most of the checks."""

import re
import shutil
import subprocess

import numpy as np
import onnx
import pytest
from conftest import ROOT
from onnx_writer import node, save
from tflite_cases import running_total
from tflite_writer import Writer


def two_outputs(path):
    nodes = [node("Relu", "x"), node("Neg", "x", "z")]
    model = onnx.load(save(path, nodes, np.zeros((1, 3), np.float32), outputs="y z", properties={"author": "Zoë"}))
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "rows"
    onnx.save(model, path)
    return path


def test_runs_on_the_callers_memory(tenon, tmp_path):
    version = tenon("runs", two_outputs(tmp_path / "m.onnx"), program="c-interface").stdout
    assert version.strip() in tenon("--version").stdout.split()


def test_a_state_carries_on(tenon, tmp_path):
    running_total(w := Writer())
    tenon("state", w.save(tmp_path / "m.tflite"), program="c-interface")


@pytest.mark.parametrize("case", ["preprocessing", "mistakes"])
def test_without_a_model(tenon, case):
    tenon(case, program="c-interface")


def test_the_library_exports_the_headers_functions_and_nothing_else(tenon):
    listing = subprocess.check_output(
        ["nm", "--dynamic", "--defined-only", "--format=just-symbols", tenon.bin.parent / "lib/libtenon_c.so"],
        text=True,
    )
    declared = re.findall(r"^TENON_EXPORT .*? (tenon_\w+)\(", (ROOT / "include/tenon/tenon.h").read_text(), re.M)
    assert len(declared) > 20
    assert sorted(listing.split()) == sorted(declared)


@pytest.mark.skipif(not shutil.which("clang"), reason="clang is not installed")
def test_the_module_map_gives_a_module_as_swift_imports_it(tmp_path):
    modules = [
        "-fmodules",
        f"-fmodules-cache-path={tmp_path}",
        f"-fmodule-map-file={ROOT}/include/tenon/module.modulemap",
    ]
    source = "#pragma clang module import Tenon\nconst char* version(void) { return tenon_version(); }"
    subprocess.run(["clang", *modules, "-Werror", "-fsyntax-only", "-x", "c", "-"], input=source, text=True, check=True)
