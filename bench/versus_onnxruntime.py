#!/usr/bin/env python3
"""Time ONNX models in Tenon and in ONNX Runtime, in turns, after checking that their outputs agree."""

import argparse
import statistics
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
from turns import Tenon, median_ms


def open_peer(model: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Its workers spin within a run as usual, but leave the cores free for Tenon's turn.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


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
    tenon = Tenon(args.tenon, "--threads", str(args.threads))
    random = np.random.default_rng(0)
    for model in args.models:
        peer = open_peer(model, args.threads)
        inputs = {port.name: random.standard_normal(port.shape, np.float32) for port in peer.get_inputs()}
        run_peer = partial(peer.run, None, inputs)
        tenon.check(model, inputs, run_peer())
        turns = [(tenon.median_ms(model, args.seconds), median_ms(run_peer, args.seconds)) for _ in range(args.turns)]
        ours, theirs = (statistics.median(times) for times in zip(*turns, strict=True))
        ratios = [their_time / our_time for our_time, their_time in turns]
        spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
        print(f"| {model.stem} | {ours:.2f} | {theirs:.2f} | {statistics.median(ratios):.2f} | {spread} |", flush=True)


if __name__ == "__main__":
    main()
