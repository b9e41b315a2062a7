#!/usr/bin/env python3
"""Model whole networks on an ARM core that is not there, in Tenon and in LiteRT (XNNPACK) and ncnn. Prints Markdown.

qemu counts every block of code in one run on one thread, and llvm-mca models the cycles of each. No cache is
modelled, so these figures guide tuning and promise nothing. Each runtime's first output is checked.

It needs Debian 12 with qemu-user, llvm-19 and the cross compiler, and the Python packages of ../peers and pnnx.
"""

import argparse
import hashlib
import importlib.metadata
import re
import shutil
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cycles
import numpy as np
import onnxruntime
from ai_edge_litert.interpreter import Interpreter
from emulator import CORES, HERE, Emulator

sys.path.append(str(HERE.parent / "peers"))
from onnx_to_tflite import to_tflite

PEERS = ("LiteRT", "ncnn")
# Of the output's length. The widest is for 16-bit floats, and for int8, whose rounding differs between runtimes.
TOLERANCES = {"exact": 1e-3, "narrow": 0.15}


class Subject:
    """A model of one input, with a made-up input and the answer of its own runtime on this machine."""

    def __init__(self, model: Path, folder: Path) -> None:
        self.model = model.resolve()
        self.folder = folder / "models" / f"{model.stem}-{hashlib.sha256(model.read_bytes()).hexdigest()[:8]}"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.doubts: dict[str, str] = {}
        random = np.random.default_rng(0)
        if model.suffix == ".tflite":
            interpreter = Interpreter(str(model))
            interpreter.allocate_tensors()
            (port,) = interpreter.get_input_details()
            is_float = port["dtype"] == np.float32
            values = random.random(port["shape"]) if is_float else random.integers(0, 256, port["shape"])
            self.image = values.astype(port["dtype"])
            interpreter.set_tensor(port["index"], self.image)
            interpreter.invoke()
            self.expected = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
            self.is_quantized = any(t["dtype"] in (np.int8, np.uint8) for t in interpreter.get_tensor_details())
        else:
            session = onnxruntime.InferenceSession(model)
            (source,) = session.get_inputs()
            self.image = random.standard_normal([n if isinstance(n, int) else 1 for n in source.shape], np.float32)
            self.expected = session.run(None, {source.name: self.image})[0]
            self.is_quantized = b"QuantizeLinear" in model.read_bytes()

    def file_for(self, runtime: str, precision: str) -> Path | None:
        """None if the runtime cannot take this model. ncnn's package has no tools for TFLite or for int8."""
        is_tflite = self.model.suffix == ".tflite"
        if runtime == "LiteRT" and precision != "fp32":
            return None
        if runtime == "Tenon" or (runtime == "LiteRT" and is_tflite):
            return self.model
        if is_tflite or self.is_quantized:
            return None
        converted = self.folder / ("model.tflite" if runtime == "LiteRT" else "model.ncnn.param")
        if not converted.exists() and runtime == "LiteRT":
            try:
                converted.write_bytes(to_tflite(self.model))
            except LookupError:
                return None
        if not converted.exists():
            shutil.copy(self.model, self.folder / "model.onnx")
            pnnx = importlib.metadata.distribution("pnnx").locate_file("pnnx/pnnx")
            command = [str(pnnx), "model.onnx", f"inputshape={list(self.image.shape)}", "fp16=0"]
            subprocess.run(command, cwd=self.folder, capture_output=True, check=True)
        return converted

    def check(self, runtime: str, output: Any, precision: str) -> None:
        actual, expected = (np.asarray(x, np.float64).ravel() for x in (output, self.expected))
        error = np.linalg.norm(actual - expected) / max(float(np.linalg.norm(expected)), 1e-30)
        if not error <= TOLERANCES["narrow" if self.is_quantized or precision != "fp32" else "exact"]:
            self.doubts[runtime] = f"{self.model.stem}: the output of {runtime} is off by {error:.2g} of its length."


def measure(emulator: Emulator, subject: Subject, runtime: str, precision: str) -> list[cycles.Block] | None:
    """A peer's counts are kept, since they never change."""
    model = subject.file_for(runtime, precision)
    if not model:
        return None
    stem = f"{runtime}-{emulator.root.name}-{precision}"
    blocks, given, output = (subject.folder / f"{stem}{end}" for end in (".txt", "-in.npy", "-out.npy"))
    is_channels_last = model.suffix == ".tflite" and subject.model.suffix == ".onnx"
    if runtime == "Tenon" or not blocks.exists():
        np.save(given, np.ascontiguousarray(np.moveaxis(subject.image, 1, -1)) if is_channels_last else subject.image)
        emulator.count_blocks(runtime, [model, given, output, precision], blocks)
    result = np.load(output)
    subject.check(runtime, np.moveaxis(result, -1, 1) if is_channels_last else result, precision)
    counted = cycles.read_blocks(blocks)
    cycles.set_costs(counted, emulator.core.llvm_model)
    return counted


def millions(blocks: list[cycles.Block]) -> float:
    return sum(block.cost for block in blocks) / 1e6


def print_profile(title: str, blocks: list[cycles.Block], program: Path, listed: str | None) -> None:
    print(f"\n### {title}\n\n| Share | Million | Instructions, million | Function |\n|--:|--:|--:|---|")
    functions = [item for item in cycles.by_function(blocks, program) if millions(item[1]) > 0.004 * millions(blocks)]
    for name, own in functions:
        instructions = sum(block.instructions for block in own) / 1e6
        print(f"| {millions(own) / millions(blocks):.1%} | {millions(own):.3f} | {instructions:.3f} | `{name}` |")
    for name, own in functions:
        if not listed or not re.search(listed, name):
            continue
        for block in sorted(own, key=lambda block: block.address):
            if block.cost > 0.01e6 * millions(own):
                heading = f"{name} at {block.address:#x}: {block.count} runs of {block.cost / block.count:.1f}"
                print(f"\n{heading}", *block.text, sep="\n    ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", type=Path, help="ONNX or TFLite, with one input")
    parser.add_argument("--core", choices=CORES, default="cortex-a76")
    parser.add_argument("--precision", choices=("fp32", "fp16", "bf16"), default="fp32")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--profile", action="store_true", help="add a table of Tenon's functions for each model")
    parser.add_argument("--list", metavar="PATTERN", help="also list the busy blocks of the functions that match")
    parser.add_argument("--folder", type=Path, default=HERE.parents[1] / "build/arm", help="for downloads and builds")
    args = parser.parse_args()
    emulator = Emulator(args.core, args.folder.resolve())
    emulator.build_tenon()
    runtimes = ["Tenon", *args.peers]
    subjects = [Subject(model, args.folder.resolve()) for model in args.models]

    def measure_all(subject: Subject) -> list[list[cycles.Block] | None]:
        return [measure(emulator, subject, runtime, args.precision) for runtime in runtimes]

    unit = "modelled cycles" if emulator.core.llvm_model else "instructions"
    print(f"{args.core}, {args.precision}, in million {unit}. The ratio is to the better peer.\n")
    print(f"| Model | {' | '.join(runtimes)} | Ratio |\n|---|" + "--:|" * (len(runtimes) + 1))
    ratios, profiles = [], []
    with ThreadPoolExecutor(max_workers=2) as pool:
        for model, results in zip(args.models, pool.map(measure_all, subjects), strict=True):
            ours, *theirs = (millions(blocks) for blocks in results if blocks)
            ratios += [min(theirs) / ours] if theirs else []
            cells = [f"{millions(blocks):.2f}" if blocks else "" for blocks in results]
            print(f"| {model.stem} | {' | '.join(cells)} | {f'{ratios[-1]:.2f}' if theirs else ''} |", flush=True)
            profiles.append((model.stem, results[0] or []))
    if ratios:
        print(f"\nThe geometric mean is {statistics.geometric_mean(ratios):.2f}, and the lowest {min(ratios):.2f}.")
    for title, blocks in profiles if args.profile or args.list else []:
        print_profile(title, blocks, emulator.probe, args.list)
    print("", *(doubt for subject in subjects for doubt in subject.doubts.values()), sep="\n")
    sys.exit(any("Tenon" in subject.doubts for subject in subjects))


if __name__ == "__main__":
    main()
