"""usage, in an ARM Python under qemu: guest.py LiteRT|ncnn MODEL INPUT.npy OUTPUT.npy fp32|fp16|bf16

Does for a peer what probe.cpp does for Tenon.
"""

import importlib
import os
import platform
import sys
from collections.abc import Callable
from typing import Any

import numpy as np


def open_litert(model: str, image: Any, _precision: str) -> Callable[[], Any]:
    package = "ai_edge_litert" if platform.machine() == "aarch64" else "tflite_runtime"
    interpreter = importlib.import_module(f"{package}.interpreter").Interpreter(model, num_threads=1)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], image)
    output = interpreter.get_output_details()[0]["index"]

    def run() -> Any:
        interpreter.invoke()
        return interpreter.get_tensor(output)

    return run


def open_ncnn(model: str, image: Any, precision: str) -> Callable[[], Any]:
    import ncnn

    net = ncnn.Net()
    options = net.opt
    options.num_threads = 1
    options.use_vulkan_compute = False
    options.use_bf16_storage = precision == "bf16"
    options.use_fp16_packed = options.use_fp16_storage = options.use_fp16_arithmetic = precision == "fp16"
    if net.load_param(model) != 0 or net.load_model(model.removesuffix(".param") + ".bin") != 0:
        raise SystemExit(f"ncnn cannot load {model}")
    pixels = ncnn.Mat(image[0])

    def run() -> Any:
        with net.create_extractor() as extractor:
            extractor.input("in0", pixels)
            return np.array(extractor.extract("out0")[1])

    return run


def main() -> None:
    peer, model, input_path, output_path, precision = sys.argv[1:]
    image = np.load(input_path)
    run = {"LiteRT": open_litert, "ncnn": open_ncnn}[peer](model, image, precision)
    np.save(output_path, run())
    os.getppid()
    run()
    os.getppid()


if __name__ == "__main__":
    main()
