"""Run a model through the `tenon` command and compare its outputs with expected arrays."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np

# Shares of the largest expected magnitude. Both leave room for Winograd in float32.
OP_TOLERANCE = 2e-4
NETWORK_TOLERANCE = 2e-3


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--tenon", default="build/bin/tenon", help="the command under test")
    parser.add_argument("--device", default="cpu")
    return parser


def run(tenon, model, inputs, device):
    """Return the outputs in the model's order. `inputs` maps names to arrays."""
    with tempfile.TemporaryDirectory() as folder:
        command = [tenon, "run", str(model), "--device", device, "--output-dir", folder]
        for i, (name, array) in enumerate(inputs.items()):
            np.save(f"{folder}/in{i}.npy", array)
            command += ["--input", f"{name}={folder}/in{i}.npy"]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=600)
        if done.returncode:
            raise RuntimeError(f"exit {done.returncode}: {done.stderr.strip()[-200:]}")
        count = len(list(Path(folder).glob("output_*.npy")))
        return [np.load(f"{folder}/output_{i}.npy") for i in range(count)]


def mismatch(got, want, tolerance):
    """Say how two lists of arrays differ, or return None."""
    if len(got) != len(want):
        return f"{len(got)} outputs, expected {len(want)}"
    for i, (g, w) in enumerate(zip(got, want, strict=True)):
        if w.dtype == bool and g.dtype == np.uint8:  # Tenon's booleans are bytes
            w = w.astype(np.uint8)
        if g.shape != w.shape or g.dtype != w.dtype:
            return f"output {i} is {g.dtype}{g.shape}, expected {w.dtype}{w.shape}"
        if w.dtype.kind != "f":
            if not np.array_equal(g, w):
                return f"output {i}: integers differ"
            continue
        finite = np.isfinite(w)
        if not np.array_equal(g[~finite], w[~finite], equal_nan=True):
            return f"output {i}: NaN or infinity differs"
        if finite.any():
            error = np.abs(g[finite] - w[finite]).max() / max(np.abs(w[finite]).max(), 1e-3)
            if not error <= (max(tolerance, 2e-3) if w.dtype == np.float16 else tolerance):
                return f"output {i}: relative error {error:.2g}"
    return None


def check(args, cases, tolerance=OP_TOLERANCE):
    """Run (name, model path, inputs, expected) cases, print the failures, return an exit status."""
    passed = failed = 0
    for name, model, inputs, want in cases:
        try:
            fault = mismatch(run(args.tenon, model, inputs, args.device), want, tolerance)
        except (RuntimeError, OSError, subprocess.TimeoutExpired) as error:
            fault = str(error)
        if fault:
            print(f"FAIL {name}: {fault}")
        passed, failed = passed + (not fault), failed + bool(fault)
    print(f"{passed} passed, {failed} failed")
    return int(failed > 0 or passed == 0)
