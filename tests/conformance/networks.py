#!/usr/bin/env python3
"""Run whole ONNX networks through `tenon run` on random input and compare with ONNX Runtime."""

import sys
from pathlib import Path

import numpy as np
import onnxruntime
import runner


def cases(paths):
    rng = np.random.default_rng(0)
    for path in paths:
        peer = onnxruntime.InferenceSession(path)
        inputs = {}
        for spec in peer.get_inputs():  # an open batch becomes 1, any other open size 96
            shape = [d if isinstance(d, int) and d > 0 else 96 if i else 1 for i, d in enumerate(spec.shape)]
            inputs[spec.name] = rng.standard_normal(shape, dtype=np.float32)
        yield path.name, path, inputs, peer.run(None, inputs)


if __name__ == "__main__":
    parser = runner.arguments(__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    args = parser.parse_args()
    onnxruntime.set_default_logger_severity(3)
    sys.exit(runner.check(args, cases(args.models), runner.NETWORK_TOLERANCE))
