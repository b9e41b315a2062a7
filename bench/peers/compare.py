#!/usr/bin/env python3
"""Time ONNX models in Tenon and its peers, in turns, after checking that their outputs agree. Prints Markdown.

TENON_ISA caps Tenon, and ONEDNN_MAX_CPU_ISA caps OpenVINO.
"""

import argparse
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
import tenon
from chart import draw_chart
from runtimes import PEERS, Job, NotApplicableError, Runtime, Tenon, TenonIn16Bits
from turns import Times, in_turns


@dataclass
class Result:
    model: str
    times: Times

    def ms(self, name: str) -> float:
        return statistics.median(self.times[name])

    def ratio(self, name: str) -> float:
        """Above 1 means that Tenon is faster."""
        return statistics.median(a / b for a, b in zip(self.times[name], self.times[Tenon.name], strict=True))

    def lowest_ratio(self) -> float | None:
        """None if no peer ran the model."""
        return min((self.ratio(name) for name in self.times if name != Tenon.name), default=None)


def make_job(model: Path, threads: int, cache: Path) -> tuple[Job, np.ndarray]:
    """With a random image, and the output that ONNX Runtime gives for it."""
    oracle = onnxruntime.InferenceSession(model)
    (port,) = oracle.get_inputs()
    shape = [extent if isinstance(extent, int) else 1 for extent in port.shape]
    image = np.random.default_rng(0).standard_normal(shape, np.float32)
    (expected,) = oracle.run(None, {port.name: image})
    return Job(model, image, expected.shape, threads, cache / model.stem), expected


def open_checked(kind: type[Runtime], job: Job, expected: np.ndarray) -> Runtime | None:
    try:
        runtime = kind(job)
        output = runtime.output().ravel()
        if (
            output.size != expected.size
            or not np.abs(output - expected.ravel()).max() <= kind.tolerance * np.abs(expected).max()
        ):
            raise NotApplicableError("its output differs")
        return runtime
    except NotApplicableError as reason:
        if issubclass(kind, Tenon):
            raise SystemExit(f"Tenon on {job.model}: {reason}") from None
        if str(reason):
            print(f"{kind.name} is left out for {job.model.stem}: {reason}", file=sys.stderr)
        return None


def print_table(results: list[Result], kinds: list[type[Runtime]]) -> None:
    kinds = [kind for kind in kinds if any(kind.name in result.times for result in results)]
    print(f"| Model | {' | '.join(['Tenon', *(kind.title() for kind in kinds)])} | Ratio to the fastest |")
    print("|---|" + "--:|" * (len(kinds) + 2))
    for result in results:
        cells = [
            f"{result.ms(kind.name):.2f} ({result.ratio(kind.name):.2f})" if kind.name in result.times else "none"
            for kind in kinds
        ]
        lowest = result.lowest_ratio()
        cells.append(f"{lowest:.2f}" if lowest else "none")
        print(f"| {result.model} | {result.ms(Tenon.name):.2f} | {' | '.join(cells)} |")
    ratios = [[result.ratio(kind.name) for result in results if kind.name in result.times] for kind in kinds]
    ratios.append([lowest for result in results if (lowest := result.lowest_ratio())])
    means = [f"{statistics.geometric_mean(column):.2f}" if column else "none" for column in ratios]
    print(f"| Geometric mean | | {' | '.join(means)} |\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, help="with one NCHW image in and one tensor out")
    parser.add_argument("--peers", default="onnxruntime,openvino,ncnn,mnn,litert,opencv", help=", ".join(PEERS))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--any16", action="store_true", help="run Tenon in the 16-bit form that the processor has")
    parser.add_argument("--turns", type=int, default=9)
    parser.add_argument("--seconds", type=float, default=0.1, help="of each turn")
    parser.add_argument("--cache", type=Path, default=Path("build/bench/converted"), help="for the peers' formats")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg")
    args = parser.parse_args()

    context = tenon.Context(threads=args.threads, precision="any16" if args.any16 else "fp32")
    peak, bandwidth = context.measure_limits()
    print(f"Tenon on {context.isa} in {context.precision}, threads: {args.threads}. ", end="")
    print(f"Peak: {peak:.0f} GFLOP/s. Memory: {bandwidth:.1f} GB/s. Times are in ms, with ratios.\n")
    kinds = [PEERS[name] for name in args.peers.split(",")]
    everyone: list[type[Runtime]] = [TenonIn16Bits if args.any16 else Tenon, *kinds]
    results = []
    for model in args.models:
        job, expected = make_job(model, args.threads, args.cache)
        runtimes = [runtime for kind in everyone if (runtime := open_checked(kind, job, expected))]
        times = in_turns({runtime.name: runtime.run for runtime in runtimes}, args.turns, args.seconds, args.threads)
        results.append(Result(model.stem, times))
    print_table(results, kinds)
    if args.chart:
        speeds = {result.model: {name: 1 / result.ratio(name) for name in result.times} for result in results}
        draw_chart(speeds, f"Speed beside Tenon's: {context.isa}, threads: {args.threads}", args.chart)


if __name__ == "__main__":
    main()
