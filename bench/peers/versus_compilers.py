#!/usr/bin/env python3
"""Builds Tenon header-only with each compiler, and prints its speed on each model as a multiple of the first's.

Usage: versus_compilers.py --compiler g++ --compiler 'clang++ -isystem DIR' MODEL.onnx...
"""

import argparse
import shlex
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx
from portable import Context, Network
from turns import TOLERANCE, median_ms

ROOT = Path(__file__).resolve().parents[2]
FLAGS = ["-std=c++17", "-O2", "-fPIC", "-shared", "-pthread", "-DTENON_NO_GPU", f"-I{ROOT}/include"]


def shape_of(port: onnx.ValueInfoProto) -> tuple[int, ...]:
    return tuple(extent.dim_value or 1 for extent in port.type.tensor_type.shape.dim)


def speeds(model: Path, libraries: list[Path], turns: int) -> list[float]:
    graph = onnx.load(model).graph
    image = np.random.default_rng(0).standard_normal(shape_of(graph.input[0]), np.float32)
    networks = [Network(Context(library), model, image, shape_of(graph.output[0])) for library in libraries]
    expected = networks[0].run().copy()
    for network in networks:
        if not np.abs(network.run() - expected).max() <= TOLERANCE * np.abs(expected).max():
            raise SystemExit(f"{model}: the builds disagree")
    rounds = [[median_ms(network.run, 0.05) for network in networks] for _ in range(turns)]
    return [statistics.median(times[0] / times[i] for times in rounds) for i in range(len(networks))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--compiler", action="append", required=True)
    parser.add_argument("--turns", type=int, default=9)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        libraries = [Path(folder, f"{i}.so") for i in range(len(arguments.compiler))]
        for compiler, library in zip(arguments.compiler, libraries, strict=True):
            subprocess.check_call(
                [*shlex.split(compiler), *FLAGS, str(ROOT / "bench/peers/portable.cpp"), "-o", str(library)]
            )
        for model in arguments.models:
            print(model.stem, *(f"{speed:.2f}" for speed in speeds(model, libraries, arguments.turns)), flush=True)


if __name__ == "__main__":
    main()
