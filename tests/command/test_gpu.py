"""The command on each GPU that TENON_TEST_GPUS names."""

import numpy as np
import pytest
from test_command import save_model
from test_random_graphs import check_random_graph


def test_the_command_starts_with_no_driver_and_says_what_to_do(tenon):
    environment = {"OCL_ICD_VENDORS": "/nowhere", "VK_ICD_FILENAMES": "/nowhere", "VK_DRIVER_FILES": "/nowhere"}
    devices = {device["name"]: device for device in tenon.json("devices", environment=environment)["devices"]}
    for api, library in [("opencl", "libOpenCL.so.1"), ("vulkan", "libvulkan.so.1")]:
        if api not in devices:
            pytest.skip(f"this machine has a vendor library for {api}, which needs no loader")
        assert not devices[api]["available"]
        assert library in devices[api]["description"]
        assert "Install" in tenon("check", "--device", api, status=1, environment=environment).stderr


def test_devices_gives_the_kind_and_limits(tenon, gpu):
    (device,) = [device for device in tenon.json("devices")["devices"] if device["name"] == f"{gpu}:0"]
    assert device["kind"] in ("discrete", "integrated", "software")
    assert "work-groups of" in device["description"]


def test_check_covers_the_kernel_variants(tenon, gpu):
    algorithms = " ".join(check["algorithm"] for check in tenon.json("check", "--device", gpu)["checks"])
    for variant in [
        "local 32x32",
        "register 4x8",
        "split 4",
        "Winograd F(2,3)",
        "Winograd F(4,3)",
        "depthwise by 2",
        "attention in one pass",
        "fixed sizes",
        "int8 implicit GEMM",
        *(["through images"] if gpu == "opencl" else []),
    ]:
        assert variant in algorithms


def test_check_goes_through_a_models_layers(tenon, digits, gpu):
    report = tenon.json("check", digits / "digits.onnx", "--device", gpu)
    assert len(report["checks"]) >= 9
    assert 0 < report["largest_error"] < 1e-4


def test_check_names_the_first_layer_that_differs(tenon, tmp_path):
    # The reference sums in double. In float, the first 1e8 swallows the small terms.
    model = save_model(
        tmp_path,
        """g (float[1,3] x) => (float[1,1] y) <float[3] zero = {0, 0, 0}, float[3] one = {1, 1, 1},
           float[3,1] w = {1e8, 1, -1e8}, int64 axis = {0}>
               { a = Mul(x, zero) b = Add(a, one) sum = MatMul(b, w) y = CumSum(sum, axis) }""",
    )
    assert "layer 'sum'" in tenon("check", model, status=1).stderr


def test_a_second_process_compiles_and_tunes_nothing(tenon, digits, gpu, tmp_path):
    bench = ("bench", digits / "digits.onnx", "--shape", "4x1x28x28", "--seconds", "0.01", "--device", gpu)
    bench += ("--tuning-seconds", "0.001")
    environment = {"TENON_CACHE_DIR": str(tmp_path / "cache")}
    assert "tuning" in tenon(*bench, environment=environment).stderr
    (second,) = tenon.json(*bench, environment=environment)["results"]
    assert (second["device"], second["kernels_compiled"], second["layers_tuned"]) == (f"{gpu}:0", 0, 0)


def test_a_fallback_is_refused_or_reported(tenon, gpu, tmp_path):
    model = save_model(tmp_path, "g (double[2] x) => (double[2] y) { y = Neg(x) }")
    np.save(tmp_path / "x.npy", np.float64([1, 2]))
    run = ("run", model, "--input", tmp_path / "x.npy", "--output-dir", tmp_path, "--device", gpu)
    assert "layer 'y' (Neg): a GPU does not compute on float64" in tenon(*run, status=1).stderr
    assert "Layer 'y' (Neg) runs on the cpu" in tenon(*run, "--allow-cpu-fallback").stderr
    assert np.load(tmp_path / "output_0.npy").tolist() == [-1, -2]


def test_random_graphs_match_onnx_runtime(tenon, gpu):
    for seed in range(25):
        check_random_graph(tenon, seed, "--device", gpu)


def test_the_two_layer_example_runs_on_each_device(tenon, gpu):
    assert tenon(program="two-layers").stdout.count(f"{gpu}:0") == 2


def test_an_application_shares_its_own_device(tenon, digits, gpu):
    said = tenon(digits / "digits.onnx", program=f"own-{gpu}").stdout
    assert said.startswith("Read 1 on")
    assert said.endswith("with 0 transfers\n")
