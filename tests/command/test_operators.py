"""Every operator agrees with its format's own runtime or tests, and docs/operators.md says where it runs."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import onnx.compose
import onnxruntime
import pytest
from conftest import ROOT, assert_close
from onnx import numpy_helper
from test_darknet import EVERY_LAYER, Network
from tflite_cases import every_operator
from tflite_writer import run_litert

ALL_DEVICES, CPU_ONLY = "CPU, OpenCL, Vulkan", "CPU"


def documented(title):
    """Each name in a section's table, with where it runs."""
    section = (ROOT / "docs/operators.md").read_text().split(f"## {title}\n")[1].split("\n## ")[0]
    rows = re.findall(rf"^\| ({ALL_DEVICES}|{CPU_ONLY}) \| (.+) \|$", section, re.MULTILINE)
    return {name: devices for devices, names in rows for name in names.split(", ")}


def cpu_only(title):
    return {name for name, devices in documented(title).items() if devices == CPU_ONLY}


@pytest.mark.parametrize(
    ("title", "source"),
    [
        ("ONNX", "onnx/operators.hpp"),
        ("TFLite", "tflite/operators.hpp"),
        ("Darknet layers", "darknet/layers.hpp"),
        ("Darknet activations", "darknet/activations.hpp"),
    ],
)
def test_the_page_lists_what_the_reader_knows(title, source):
    table = re.findall(
        r'^ +\{"(\w+)", (?!InputRole)', (ROOT / "include/tenon/formats" / source).read_text(), re.MULTILINE
    )
    listed = [*documented(title), *(documented("ONNX Runtime's own") if title == "ONNX" else [])]
    assert sorted(listed) == sorted(table)


def run_anywhere(tenon, path, inputs, device):
    """The outputs, and the types of the layers that had to run on the CPU."""
    outputs = tenon.run(path, inputs, "--device", device, "--allow-cpu-fallback", "--tuning-seconds", 0)
    return outputs, set(re.findall(r"\((\w+)\) runs on the cpu", tenon.last.stderr))


def test_tflite_operators_match_litert(tenon, tmp_path, device):
    w = every_operator()
    assert w.types | {"Convolution2DTransposeBias"} == set(documented("TFLite"))  # LiteRT lacks that one
    path = w.save(tmp_path / "all.tflite")
    outputs, fallbacks = run_anywhere(tenon, path, w.inputs, device)
    assert_close(outputs, run_litert(path, w.inputs), names=[w.name(output) for output in w.graph.outputs])
    assert fallbacks == (set() if device == "cpu" else cpu_only("TFLite"))


def test_darknet_layers_run_where_the_page_says(tenon, tmp_path, device):
    activations = "".join(
        f"[route]\nlayers=0\n[activation]\nactivation={name}\n" for name in documented("Darknet activations")
    )
    network = Network(tmp_path, EVERY_LAYER + activations)
    assert set(re.findall(r"\[(\w+)\]", network.text)) == {"net", *documented("Darknet layers")}
    flags = [f"--output={position}" for position in range(network.text.count("[") - 1)]
    expected = tenon.run(network.cfg, network.inputs, "--device", "reference", *flags)
    assert_close(tenon.run(network.cfg, network.inputs, "--device", device, *flags), expected)
    assert not cpu_only("Darknet layers") | cpu_only("Darknet activations")


# Modes that the page says are refused.
REFUSED = re.compile(r"training|scan_sum")
# The answers of the first wrap, where the text says saturate. That of the second is not ONNX Runtime's or PyTorch's.
DISPUTED = re.compile(r"qlinearmatmul_.D_int8|maxunpool_export_with_output_shape")


UNTESTED_BY_ONNX = ["Affine", "Crop", "GlobalLpPool", "ImageScaler"]  # test_rare_operators.py has these


@cache
def onnx_cases():
    """ONNX's own tests of one operator, on the types that Tenon has."""
    known, cases = documented("ONNX"), []
    for path in sorted(Path(onnx.__file__).parent.glob("backend/test/data/node/*/model.onnx")):
        graph = (model := onnx.load(path)).graph
        types = {port.type.tensor_type.elem_type for port in [*graph.input, *graph.output]}
        if len(graph.node) != 1 or graph.node[0].op_type not in known or not types <= {1, 2, 3, 6, 7, 9, 11}:
            continue
        if REFUSED.search(path.parent.name) or DISPUTED.search(path.parent.name):
            continue
        inputs, outputs = (
            [
                numpy_helper.to_array(onnx.load_tensor(path.parent / f"test_data_set_0/{kind}_{i}.pb"))
                for i in range(len(ports))
            ]
            for kind, ports in (("input", graph.input), ("output", graph.output))
        )
        if graph.node[0].op_type == "RoiAlign":  # its answers have only four decimals
            feed = {port.name: x for port, x in zip(graph.input, inputs, strict=True)}
            older = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 16)], ir_version=8)
            outputs = onnxruntime.InferenceSession(older.SerializeToString()).run(None, feed)
        cases.append((graph.node[0].op_type, model, inputs, outputs))
    return cases


def test_onnx_operators_beyond_the_conformance_suite_pass_onnxs_own_tests(tenon, tmp_path):
    more = (
        "And ArgMin CastLike Cos Einsum Equal GatherND Greater GreaterOrEqual GroupNormalization Less LessOrEqual "
        "Mean Mod Not Or ReduceL2 ReduceMin ReduceProd ReduceSumSquare Round ScatterND Selu Sign Sin Size Softsign "
        "Swish TopK Where Xor DequantizeLinear QLinearConv QLinearMatMul QuantizeLinear"
    )
    cases = [case for case in onnx_cases() if case[0] in more.split() and "bool" not in case[1].graph.name]
    assert {case[0] for case in cases} == set(more.split())
    for _, model, inputs, expected in cases:
        onnx.save(model, tmp_path / "one.onnx")
        outputs = tenon.run(
            tmp_path / "one.onnx", {port.name: x for port, x in zip(model.graph.input, inputs, strict=True)}
        )
        assert_close(outputs, expected, names=[model.graph.name] * len(expected))


def test_onnx_operators_run_where_the_page_says(tenon, tmp_path, gpu):
    """One model with a case of each. As in a real network, only floats come and go at run time."""
    chosen = {}
    for name, model, inputs, expected in sorted(
        onnx_cases(), key=lambda case: not all(x.size for x in case[3] + case[2])
    ):
        if name not in chosen or (inputs and chosen[name][1][0].dtype != np.float32 and inputs[0].dtype == np.float32):
            chosen[name] = model, inputs, expected
    assert set(chosen) | set(UNTESTED_BY_ONNX) == set(documented("ONNX"))
    whole, feed, wanted = onnx.GraphProto(name="all"), {}, []
    for name in ["Upsample", "Scatter"]:  # they have other names in the newest opset
        del chosen[name]
    for name in ["If", "Loop", "Scan"]:  # subgraphs cannot be merged, and test_control_flow.py runs them
        del chosen[name]
    chosen["DynamicQuantizeLinear"] = chosen.pop("DynamicQuantizeLinear")  # last, since it changes how later ones round
    for name, (model, inputs, expected) in chosen.items():
        graph = onnx.compose.add_prefix_graph(model.graph, name + "/")
        whole.node.extend(graph.node)
        for port, values in zip(graph.input, inputs, strict=True):
            if values.dtype == np.float32 and not ("Linear" in name and "scale" in port.name):
                whole.input.append(port)
                feed[port.name] = values
            else:
                whole.initializer.append(numpy_helper.from_array(values, port.name))
        whole.output.extend(
            onnx.ValueInfoProto(name=port.name) if x.dtype == bool else port
            for port, x in zip(graph.output, expected, strict=True)
        )
        wanted += expected
    onnx.save(onnx.helper.make_model(whole), tmp_path / "all.onnx")
    outputs, fallbacks = run_anywhere(tenon, tmp_path / "all.onnx", feed, gpu)
    assert_close(outputs, wanted, names=[port.name for port in whole.output])
    # The masks of these two are constants here.
    assert fallbacks == cpu_only("ONNX") - {"Compress", "NonZero"}
