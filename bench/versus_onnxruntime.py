#!/usr/bin/env python3
"""Time ONNX models in Tenon and in ONNX Runtime, in turns, after checking that their outputs agree."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

Inputs = dict[str, NDArray[np.float32]]
TOLERANCE = 2e-3  # of the largest expected magnitude


def open_peer(model: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Its workers spin within a run as usual, but leave the cores free for Tenon's turn.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def check_outputs(tenon: str, model: Path, peer: onnxruntime.InferenceSession, inputs: Inputs) -> None:
    with tempfile.TemporaryDirectory() as folder:
        command = [tenon, "run", str(model), "--output-dir", folder]
        for position, (name, array) in enumerate(inputs.items()):
            np.save(f"{folder}/{position}.npy", array)
            command += ["--input", f"{name}={folder}/{position}.npy"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        for position, expected in enumerate(peer.run(None, inputs)):
            error = np.abs(np.load(f"{folder}/output_{position}.npy") - expected).max()
            if not error <= TOLERANCE * np.abs(expected).max():
                raise SystemExit(f"{model}: output {position} differs by {error}")


def peer_ms(peer: onnxruntime.InferenceSession, inputs: Inputs, seconds: float) -> float:
    peer.run(None, inputs)
    times: list[float] = []
    while sum(times) < seconds or len(times) < 3:
        start = time.perf_counter()
        peer.run(None, inputs)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def tenon_ms(tenon: str, model: Path, threads: int, seconds: float) -> float:
    command = [tenon, "bench", str(model), "--json", "--threads", str(threads), "--seconds", str(seconds)]
    return float(json.loads(subprocess.check_output(command))["results"][0]["median_ms"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, help="with float inputs of fixed shapes")
    parser.add_argument("--tenon", default="build/bin/tenon")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--turns", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=0.5, help="of each turn")
    args = parser.parse_args()

    print(f"Beside ONNX Runtime {onnxruntime.__version__}, threads: {args.threads}\n")
    print("| Model | Tenon, ms | ONNX Runtime, ms | Ratio | Range over turns |\n|---|--:|--:|--:|--:|")
    random = np.random.default_rng(0)
    for model in args.models:
        peer = open_peer(model, args.threads)
        inputs = {port.name: random.standard_normal(port.shape, np.float32) for port in peer.get_inputs()}
        check_outputs(args.tenon, model, peer, inputs)
        turns = [
            (tenon_ms(args.tenon, model, args.threads, args.seconds), peer_ms(peer, inputs, args.seconds))
            for _ in range(args.turns)
        ]
        ours, theirs = (statistics.median(times) for times in zip(*turns, strict=True))
        ratios = [their_time / our_time for our_time, their_time in turns]
        spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
        print(f"| {model.stem} | {ours:.2f} | {theirs:.2f} | {statistics.median(ratios):.2f} | {spread} |", flush=True)


if __name__ == "__main__":
    main()
