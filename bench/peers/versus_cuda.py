#!/usr/bin/env python3
"""Time Tenon on an NVIDIA GPU beside cuBLAS and cuDNN, through PyTorch with TF32 off. Prints Markdown.

Products have their operands on the device. A model's time includes its upload and download. PyTorch runs the
model's own ONNX nodes, both eagerly and as a captured CUDA graph, in the layout that is faster for it.
"""

import argparse
import ctypes
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from compare import Times, in_turns, make_job
from runtimes import Floats, Tenon, TenonContext, address
from torch.nn import functional
from turns import TOLERANCE, median_ms

REPEATS = 10  # of a product, for each wait


def pool(function: Callable[..., Any], x: Any, **settings: Any) -> Any:
    window = settings["kernel_shape"], settings["strides"], settings.get("pads", [0, 0])[:2]
    return function(x, *window, ceil_mode=bool(settings.get("ceil_mode")))


# Only as PyTorch's exporter writes them. Anything else fails the check of the output.
OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": torch.add,
    "AveragePool": partial(pool, functional.avg_pool2d),
    "Clip": torch.clamp,
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Conv": lambda x, w, b=None, **s: functional.conv2d(x, w, b, s["strides"], s["pads"][:2], 1, s["group"]),
    "Flatten": lambda x, axis: x.flatten(axis),
    "Gemm": lambda x, w, b, **_: functional.linear(x, w, b),
    "GlobalAveragePool": lambda x: x.mean((2, 3), keepdim=True),
    "HardSigmoid": lambda x, **_: functional.hardsigmoid(x),
    "HardSwish": functional.hardswish,
    "Identity": lambda x: x,
    "LeakyRelu": lambda x, alpha: functional.leaky_relu(x, alpha),
    "MaxPool": partial(pool, functional.max_pool2d),
    "Mul": torch.mul,
    "Relu": torch.relu,
}


class PyTorchModel:
    def __init__(self, path: Path, image: Floats, layout: Any) -> None:
        def uploaded(array: Floats) -> Any:
            tensor = torch.tensor(array, device="cuda")
            return (
                tensor.contiguous(memory_format=layout) if array.ndim == 4 else tensor if array.ndim else float(array)
            )

        graph = onnx.load(path).graph
        self.constants = {tensor.name: uploaded(onnx.numpy_helper.to_array(tensor)) for tensor in graph.initializer}
        self.steps = []
        for node in graph.node:
            settings = {setting.name: onnx.helper.get_attribute_value(setting) for setting in node.attribute}
            if node.op_type == "Constant":
                self.constants[node.output[0]] = uploaded(onnx.numpy_helper.to_array(settings["value"]))
            else:
                self.steps.append((partial(OPERATORS[node.op_type], **settings), list(node.input), node.output[0]))
        self.names, self.layout = (graph.input[0].name, graph.output[0].name), layout
        self.image, self.input = torch.from_numpy(image), torch.tensor(image, device="cuda")
        self.eager()  # cuDNN picks its algorithms
        self.captured = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.captured):
            self.output = self.forward()

    def forward(self) -> Any:
        values = {**self.constants, self.names[0]: self.input.contiguous(memory_format=self.layout)}
        for operator, inputs, output in self.steps:
            values[output] = operator(*(values[name] for name in inputs))
        return values[self.names[1]]

    def eager(self) -> Any:
        self.input.copy_(self.image)
        return self.forward().cpu().numpy()

    def replay(self) -> Any:
        self.input.copy_(self.image)
        self.captured.replay()
        return self.output.cpu().numpy()


def check(subject: str, output: Any, expected: Floats) -> None:
    if not np.abs(output - expected).max() <= TOLERANCE * np.abs(expected).max():
        raise SystemExit(f"{subject}: the output differs")


def time_product(side: int, contexts: dict[str, TenonContext]) -> Times:
    a, b = np.random.default_rng(0).standard_normal((2, side, side), np.float32)
    left, right = torch.tensor(a, device="cuda"), torch.tensor(b, device="cuda")
    expected = (left.double() @ right.double()).cpu().numpy()

    def cublas() -> None:
        for _ in range(REPEATS):
            torch.matmul(left, right)
        torch.cuda.synchronize()

    pieces: dict[str, Callable[[], object]] = {"cuBLAS": cublas}
    for name, context in contexts.items():
        library, product = context.library, np.empty_like(a)
        library.tenon_factors.restype = ctypes.c_void_p
        factors = ctypes.c_void_p(library.tenon_factors(context.handle, address(a), address(b), side))
        library.tenon_multiply(factors, 1, address(product))
        check(f"{name} at {side}", product, expected)
        pieces[name] = partial(library.tenon_multiply, factors, REPEATS, None)
    return {name: [ms / REPEATS for ms in times] for name, times in in_turns(pieces, 5, 0.03, 1).items()}


def time_model(model: Path, contexts: dict[str, TenonContext]) -> Times:
    job, expected = make_job(model, 1, Path())
    layouts = [PyTorchModel(model, job.image, layout) for layout in (torch.contiguous_format, torch.channels_last)]
    peer = min(layouts, key=lambda candidate: median_ms(candidate.replay, 0.03))
    pieces: dict[str, Callable[[], object]] = {"cuDNN, captured": peer.replay, "cuDNN, eager": peer.eager}
    pieces |= {name: Tenon(job, context).run for name, context in contexts.items()}
    for name, run in pieces.items():
        check(f"{name} on {model}", run(), expected)
    return in_turns(pieces, 5, 0.03, 1)


def print_row(subject: str, times: Times, with_heading: bool) -> None:
    """Each time has its ratio to the first column: above 1 is faster."""
    if with_heading:
        print(f"\n| ms | {' | '.join(times)} |\n|---|" + "--:|" * len(times))
    first = next(iter(times.values()))
    ratios = [statistics.median(a / b for a, b in zip(first, turns, strict=True)) for turns in times.values()]
    cells = [
        f"{statistics.median(turns):.3f} ({ratio:.2f})" for turns, ratio in zip(times.values(), ratios, strict=True)
    ]
    print(f"| {subject} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, help="with one NCHW image in and one tensor out")
    parser.add_argument("--devices", default="vulkan,opencl", help="by default %(default)s")
    args = parser.parse_args()
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}")

    def fresh_contexts() -> dict[str, TenonContext]:
        """Each has its own time for tuning, as in a program that runs one model."""
        return {device: TenonContext(1, device) for device in args.devices.split(",")}

    contexts = fresh_contexts()
    for side in (512, 1024, 2048, 4096):
        print_row(f"GEMM {side}³", time_product(side, contexts), side == 512)
    for model in args.models:
        print_row(model.stem, time_model(model, fresh_contexts()), model == args.models[0])


if __name__ == "__main__":
    main()
