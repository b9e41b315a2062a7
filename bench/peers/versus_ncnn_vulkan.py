#!/usr/bin/env python3
"""Time ONNX models on the first Vulkan device, in Tenon and in ncnn, in turns and in fp32, with outputs checked.

Needs the Python packages ncnn and pnnx, which converts the models, beside those of compare.py.
"""

import argparse
import importlib.util
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

import ncnn
import numpy as np
import onnxruntime
from numpy.typing import NDArray
from turns import TOLERANCE, Tenon, median_ms


class Peer:
    def __init__(self, model: Path, shape: list[int]) -> None:
        self.net = ncnn.Net()
        options = self.net.opt
        options.use_vulkan_compute = True
        options.use_fp16_packed = options.use_fp16_storage = options.use_fp16_arithmetic = False
        self.net.set_vulkan_device(0)
        package = importlib.util.find_spec("pnnx")
        if not package or not package.origin:
            raise SystemExit("pnnx is not installed")
        with tempfile.TemporaryDirectory() as folder:
            shutil.copy(model, f"{folder}/model.onnx")
            convert = [str(Path(package.origin).parent / "pnnx"), "model.onnx", f"inputshape={shape}", "fp16=0"]
            subprocess.run(convert, cwd=folder, check=True, capture_output=True)
            self.net.load_param(f"{folder}/model.ncnn.param")
            self.net.load_model(f"{folder}/model.ncnn.bin")

    def run(self, image: NDArray[np.float32]) -> NDArray[np.float32]:
        with self.net.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(image[0]))
            return np.array(extractor.extract("out0")[1])


def compare(tenon: Tenon, model: Path, turns: int) -> None:
    oracle = onnxruntime.InferenceSession(model)
    (port,) = oracle.get_inputs()
    image = np.random.default_rng(0).standard_normal(port.shape, np.float32)
    expected = oracle.run(None, {port.name: image})
    tenon.check(model, {port.name: image}, expected)
    peer = Peer(model, port.shape)
    if not np.abs(peer.run(image).ravel() - expected[0].ravel()).max() <= TOLERANCE * np.abs(expected[0]).max():
        raise SystemExit(f"{model}: ncnn's output differs")
    times = [(tenon.median_ms(model, 1), median_ms(lambda: peer.run(image), 1)) for _ in range(turns)]
    ours, theirs = (statistics.median(column) for column in zip(*times, strict=True))
    ratio = statistics.median(their_time / our_time for our_time, their_time in times)
    print(f"| {model.stem} | {ours:.1f} | {theirs:.1f} | {ratio:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, help="with one image in and one tensor out")
    parser.add_argument("--tenon", default="build/bin/tenon")
    parser.add_argument("--turns", type=int, default=5)
    args = parser.parse_args()
    if ncnn.get_gpu_count() == 0:
        raise SystemExit("ncnn finds no Vulkan device")
    print(f"Beside ncnn {ncnn.__version__}, on {ncnn.get_gpu_info(0).device_name()}\n")
    print("| Model | Tenon, ms | ncnn, ms | Ratio |\n|---|--:|--:|--:|")
    for model in args.models:
        compare(Tenon(args.tenon, "--device", "vulkan:0"), model, args.turns)


if __name__ == "__main__":
    main()
