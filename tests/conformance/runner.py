"""Run a model through the Python package and compare its outputs with expected arrays."""

import argparse

import numpy as np
import tenon

# Shares of the largest expected magnitude. Both leave room for Winograd in float32.
OP_TOLERANCE = 2e-4
NETWORK_TOLERANCE = 2e-3


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--device", default="cpu")
    return parser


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
    context, passed, failed = tenon.Context(args.device), 0, 0
    for name, model, inputs, want in cases:
        try:
            fault = mismatch(tenon.Network(model, context).run(inputs), want, tolerance)
        except tenon.Error as error:
            fault = str(error)
        if fault:
            print(f"FAIL {name}: {fault}", flush=True)
        passed, failed = passed + (not fault), failed + bool(fault)
    print(f"{passed} passed, {failed} failed")
    return int(failed > 0 or passed == 0)
