#!/usr/bin/env python3
"""Time any model of fixed shapes beside its format's own runtime, in turns, after checking all outputs.

ONNX files run beside ONNX Runtime, and TFLite files beside LiteRT with XNNPACK. Prints Markdown.
"""

import argparse
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import tenon
from ai_edge_litert.interpreter import Interpreter
from compare import Result
from numpy.typing import DTypeLike, NDArray
from runtimes import Tenon
from turns import in_turns

Array = NDArray[Any]
random = np.random.default_rng(0)


@dataclass
class Peer:
    name: str
    run: Callable[[], object]
    inputs: list[Array]
    outputs: list[Array]


def made_up(shape: list[int], dtype: DTypeLike) -> Array:
    """Floats lie between 0 and 1, where every function is defined. Wide integers are small, and never 0."""
    kind = np.dtype(dtype)
    if kind.kind == "f":
        return np.asarray(random.uniform(0.01, 0.99, shape), kind)
    if kind.kind == "b":
        return np.asarray(random.integers(0, 2, shape), kind)
    return np.asarray(random.integers(0, 256, shape) if kind.itemsize == 1 else random.integers(1, 9, shape)).astype(
        kind
    )


def open_onnx_runtime(model: Path, threads: int) -> Peer:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(model, options)
    types = {port.name: port.type.tensor_type.elem_type for port in onnx.load(model).graph.input}
    inputs = {
        port.name: made_up(
            [extent if isinstance(extent, int) else 1 for extent in port.shape],
            onnx.helper.tensor_dtype_to_np_dtype(types[port.name]),
        )
        for port in session.get_inputs()
    }
    return Peer("ONNX Runtime", lambda: session.run(None, inputs), list(inputs.values()), session.run(None, inputs))


def open_litert(model: Path, threads: int) -> Peer:
    interpreter = Interpreter(str(model), num_threads=threads)
    interpreter.allocate_tensors()
    inputs = [made_up(port["shape"], port["dtype"]) for port in interpreter.get_input_details()]
    for port, values in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(port["index"], values)
    interpreter.invoke()
    outputs = [interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()]
    return Peer("LiteRT", interpreter.invoke, inputs, outputs)


def relative_error(actual: Array, expected: Array) -> float:
    """In the root mean square."""
    difference = np.linalg.norm(actual.astype(float) - expected)
    return float(difference and difference / np.linalg.norm(expected.astype(float)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--turns", type=int, default=9)
    parser.add_argument("--seconds", type=float, default=0.03, help="of each turn")
    parser.add_argument("--tolerance", type=float, default=1e-4, help="quantised models need more")
    args = parser.parse_args()

    context, ratios, wrong = tenon.Context(threads=args.threads), [], []
    print(f"Tenon on {context.isa}, threads: {args.threads}. Above 1 means that it is faster.\n")
    print("| Model | Tenon, ms | Its own runtime, ms | Ratio | Error |\n|---|--:|--:|--:|--:|")
    for model in args.models:
        peer = (open_litert if model.suffix == ".tflite" else open_onnx_runtime)(model, args.threads)
        outputs = [np.empty(expected.shape, expected.dtype) for expected in peer.outputs]
        run = partial(tenon.Network(model, context).run, peer.inputs, out=outputs)
        run()
        error = max(map(relative_error, outputs, peer.outputs))
        if not error <= args.tolerance:
            print(f"| {model.name} | | | wrong | {error:.0e} |")
            wrong.append(model.name)
            continue
        contestants: dict[str, Callable[[], object]] = {Tenon.name: run, peer.name: peer.run}
        result = Result(model.name, in_turns(contestants, args.turns, args.seconds, args.threads))
        ratios.append(result.ratio(peer.name))
        times = f"{result.ms(Tenon.name):.3f} | {result.ms(peer.name):.3f}"
        print(f"| {model.name} | {times} | {ratios[-1]:.2f} | {error:.0e} |", flush=True)
    print(f"| Geometric mean | | | {statistics.geometric_mean(ratios):.2f} | |")
    if wrong:
        raise SystemExit(f"Tenon's outputs differ for {', '.join(wrong)}")


if __name__ == "__main__":
    main()
