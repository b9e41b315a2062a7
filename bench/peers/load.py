#!/usr/bin/env python3
"""Measure how soon an ONNX model gives its first result, and the memory that takes, in Tenon and in ONNX Runtime.

Each try has a process of its own, on one thread, with the library already imported and the file in the page cache.
"""

import argparse
import multiprocessing
import re
import statistics
import time
from pathlib import Path

import tenon
from compare import make_job
from runtimes import Job, OnnxRuntime, Runtime, Tenon


def memory_mb(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[0]) / 1024


def try_once(kind: type[Runtime], job: Job) -> tuple[float, float, float]:
    """The milliseconds until it is loaded and until its first result, and the megabytes that the peak rose by."""
    tenon.Context(threads=1)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, start = memory_mb("VmRSS"), time.perf_counter()
    runtime = kind(job)
    loaded = time.perf_counter()
    runtime.run()
    return 1000 * (loaded - start), 1000 * (time.perf_counter() - start), memory_mb("VmHWM") - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--turns", type=int, default=5)
    args = parser.parse_args()
    print("| Model | Runtime | Loaded, ms | First result, ms | Peak, MB |\n|---|---|--:|--:|--:|")
    for model in args.models:
        job, _ = make_job(model, 1, Path())
        kinds: list[type[Runtime]] = [Tenon, OnnxRuntime]
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            turns = [[pool.apply(try_once, (kind, job)) for kind in kinds] for _ in range(args.turns)]
        for kind, tries in zip(kinds, zip(*turns, strict=True), strict=True):
            medians = " | ".join(f"{statistics.median(column):.0f}" for column in zip(*tries, strict=True))
            print(f"| {model.stem} | {kind.name} | {medians} |")


if __name__ == "__main__":
    main()
