#!/usr/bin/env python3
"""Time quantised models in turns, after checking their outputs. Prints Markdown.

A quantised TFLite file runs beside LiteRT with XNNPACK. A float ONNX file is quantised by `tenon quantize`, on random
samples, and runs beside its float self and beside ONNX Runtime and OpenVINO on the same quantised file.
"""

import argparse
import dataclasses
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import tenon
import turns
from ai_edge_litert.interpreter import Interpreter
from compare import Result, make_job
from numpy.typing import NDArray
from runtimes import Job, OnnxRuntime, OpenVinoAsItComes, Tenon
from turns import in_turns

Contestants = dict[str, Callable[[], object]]


def expect_near(actual: NDArray[Any], expected: NDArray[Any], subject: str) -> None:
    """Roundings that fall the other way add up, so this allows an error of a fifth, in the root mean square."""
    error = np.linalg.norm(actual.astype(float) - expected) / np.linalg.norm(expected.astype(float))
    if not error < 0.2:
        raise SystemExit(f"{subject} is off by {error:.0%}")


def beside_litert(model: Path, threads: int) -> Contestants:
    peer = Interpreter(str(model), num_threads=threads)
    peer.allocate_tensors()
    (port,) = peer.get_input_details()
    image = np.random.default_rng(0).integers(0, 256, port["shape"]).astype(port["dtype"])
    peer.set_tensor(port["index"], image)
    peer.invoke()
    expected = peer.get_tensor(peer.get_output_details()[0]["index"])
    ours = Tenon(Job(model, image, expected.shape, threads, Path()), expected.dtype)
    if not np.array_equal(ours.run(), expected):
        expect_near(ours.run(), expected, f"Tenon on {model}")
    return {Tenon.name: ours.run, "LiteRT": peer.invoke}


def beside_float(model: Path, threads: int, command: str, folder: Path) -> Contestants:
    job, expected = make_job(model, threads, folder)
    np.save(folder / "sample.npy", job.image)
    quantized = dataclasses.replace(job, model=folder / "quantized.onnx")
    turns.Tenon(command).call("quantize", model, "--calibration", folder, "--output", quantized.model)
    runtimes = {
        Tenon.name: Tenon(quantized),
        "Tenon in float": Tenon(job),
        "ONNX Runtime": OnnxRuntime(quantized),
        "OpenVINO": OpenVinoAsItComes(quantized),
    }
    expect_near(runtimes["Tenon in float"].output(), expected, f"Tenon on {model}")
    # ONNX Runtime's integer kernels may saturate, so the answer is that of its float ones on the quantised file.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    oracle = onnxruntime.InferenceSession(quantized.model, options)
    (rounded,) = oracle.run(None, {oracle.get_inputs()[0].name: job.image})
    expect_near(runtimes[Tenon.name].output(), rounded, f"Tenon on {model}, quantised,")
    return {name: runtime.run for name, runtime in runtimes.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, help="with one image in and one tensor out")
    parser.add_argument("--tenon", default="build/bin/tenon")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--turns", type=int, default=15)
    parser.add_argument("--seconds", type=float, default=0.1, help="of each turn")
    args = parser.parse_args()

    context, peers = tenon.Context(threads=args.threads), ["LiteRT", "ONNX Runtime", "OpenVINO", "Tenon in float"]
    print(f"Tenon in int8 on {context.isa}, threads: {args.threads}. Above 1 means that it is faster.\n")
    print(f"| Model | Tenon, ms | {' | '.join(peers)} |\n|---|" + "--:|" * (len(peers) + 1))
    for model in args.models:
        with tempfile.TemporaryDirectory() as folder:
            if model.suffix == ".tflite":
                contestants = beside_litert(model, args.threads)
            else:
                contestants = beside_float(model, args.threads, args.tenon, Path(folder))
        result = Result(model.name, in_turns(contestants, args.turns, args.seconds, args.threads))
        cells = [f"{result.ratio(name):.2f}" if name in result.times else "" for name in peers]
        print(f"| {model.name} | {statistics.median(result.times[Tenon.name]):.2f} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
