#!/usr/bin/env python3
"""Time Tenon on an NVIDIA GPU beside cuBLAS and cuDNN, through PyTorch with TF32 off. Prints Markdown.

Products have their operands on the device. A model's time includes its upload and download. PyTorch runs the
model's own ONNX nodes, both eagerly and as a captured CUDA graph, in the layout that is faster for it.
It needs only PyTorch, NumPy and onnx.
"""

import argparse
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from portable import Context, Floats, Network, Product
from torch.nn import functional
from turns import NARROW_TOLERANCE, TOLERANCE, Times, in_turns, median_ms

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
    def __init__(self, graph: onnx.GraphProto, image: Floats, device: str, dtype: Any, layout: Any) -> None:
        def uploaded(array: Floats) -> Any:
            tensor = torch.tensor(array, device=device, dtype=dtype)
            return (
                tensor.contiguous(memory_format=layout) if array.ndim == 4 else tensor if array.ndim else float(array)
            )

        self.constants = {tensor.name: uploaded(onnx.numpy_helper.to_array(tensor)) for tensor in graph.initializer}
        self.steps = []
        for node in graph.node:
            settings = {setting.name: onnx.helper.get_attribute_value(setting) for setting in node.attribute}
            if node.op_type == "Constant":
                self.constants[node.output[0]] = uploaded(onnx.numpy_helper.to_array(settings["value"]))
            else:
                self.steps.append((partial(OPERATORS[node.op_type], **settings), list(node.input), node.output[0]))
        self.names, self.form = (graph.input[0].name, graph.output[0].name), {"dtype": dtype, "memory_format": layout}
        self.image, self.input = torch.from_numpy(image), torch.tensor(image, device=device)
        self.eager()  # cuDNN picks its algorithms
        self.captured = torch.cuda.CUDAGraph() if device == "cuda" else None
        if self.captured:
            with torch.cuda.graph(self.captured):
                self.output = self.forward()

    def forward(self) -> Any:
        values = {**self.constants, self.names[0]: self.input.to(**self.form)}
        for operator, inputs, output in self.steps:
            values[output] = operator(*(values[name] for name in inputs))
        return values[self.names[1]].float()

    def eager(self) -> Any:
        self.input.copy_(self.image)
        return self.forward().cpu().numpy()

    def replay(self) -> Any:
        if not self.captured:
            return self.eager()
        self.input.copy_(self.image)
        self.captured.replay()
        return self.output.cpu().numpy()


def check(subject: str, output: Any, expected: Floats, tolerance: float = TOLERANCE) -> None:
    if not np.abs(output - expected).max() <= tolerance * np.abs(expected).max():
        raise SystemExit(f"{subject}: the output differs")


def time_product(side: int, peer_device: str, contexts: dict[str, Context]) -> Times:
    a, b = np.random.default_rng(0).standard_normal((2, side, side), np.float32)
    left, right = torch.tensor(a, device=peer_device), torch.tensor(b, device=peer_device)
    expected = (left.double() @ right.double()).cpu().numpy()

    def peer() -> None:
        for _ in range(REPEATS):
            torch.matmul(left, right)
        getattr(torch, peer_device).synchronize()

    pieces: dict[str, Callable[[], object]] = {"PyTorch": peer}
    for name, context in contexts.items():
        product = Product(context, a, b)
        check(f"{name} at {side}", product.download(), expected)
        pieces[name] = partial(product.repeat, REPEATS)
    return {name: [ms / REPEATS for ms in times] for name, times in in_turns(pieces, 5, 0.03, 1).items()}


def time_model(model: Path, peer_device: str, contexts: dict[str, Context], in_halves: bool) -> Times:
    graph = onnx.load(model).graph
    shape = [axis.dim_value or 1 for axis in graph.input[0].type.tensor_type.shape.dim]
    image = np.random.default_rng(0).standard_normal(shape, np.float32)
    expected = PyTorchModel(graph, image, "cpu", torch.float32, torch.contiguous_format).eager()
    layouts = [
        PyTorchModel(graph, image, peer_device, torch.float16 if in_halves else torch.float32, layout)
        for layout in (torch.contiguous_format, torch.channels_last)
    ]
    peer = min(layouts, key=lambda candidate: median_ms(candidate.replay, 0.03))
    pieces: dict[str, Callable[[], object]] = {"PyTorch, captured": peer.replay, "PyTorch, eager": peer.eager}
    pieces |= {name: Network(context, model, image, expected.shape).run for name, context in contexts.items()}
    for name, run in pieces.items():
        check(f"{name} on {model}", run(), expected, NARROW_TOLERANCE if in_halves else TOLERANCE)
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
    parser.add_argument("--peer", choices=["cuda", "cpu"], default="cuda", help="cpu tries this script without a GPU")
    parser.add_argument("--library", type=Path, default=Path("build/bench/tenon-portable.so"))
    args = parser.parse_args()
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    on_gpu = args.peer == "cuda"
    where = f"{torch.cuda.get_device_name()}, with cuDNN {torch.backends.cudnn.version()}" if on_gpu else "the CPU"
    print(f"PyTorch {torch.__version__} on {where}")

    def fresh_contexts(in_halves: bool = False) -> dict[str, Context]:
        """Each has its own time for tuning, as in a program that runs one model."""
        return {device: Context(args.library, device, in_halves) for device in args.devices.split(",")}

    contexts = fresh_contexts()
    sides = (512, 1024, 2048, 4096) if on_gpu else (128,)
    for side in sides:
        print_row(f"GEMM {side}³", time_product(side, args.peer, contexts), side == sides[0])
    for model in args.models:
        for in_halves in (False, True):
            times = time_model(model, args.peer, fresh_contexts(in_halves), in_halves)
            print_row(
                f"{model.stem}{' in fp16' if in_halves else ''}", times, model == args.models[0] and not in_halves
            )


if __name__ == "__main__":
    main()
