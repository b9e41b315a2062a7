#!/usr/bin/env python3
"""Write ONNX's own operator tests into a folder, with all inputs but the first inside the file, where a fuzzer can
change them."""

import sys
from pathlib import Path

import onnx

for case in (Path(onnx.__file__).parent / "backend/test/data/node").iterdir():
    model = onnx.load(case / "model.onnx")
    if len(model.graph.node) > 3 or not all(port.type.HasField("tensor_type") for port in model.graph.input):
        continue
    for position, port in list(enumerate(model.graph.input))[1:]:
        tensor = onnx.load_tensor(case / f"test_data_set_0/input_{position}.pb")
        tensor.name = port.name
        model.graph.initializer.append(tensor)
    del model.graph.input[1:]
    onnx.save(model, Path(sys.argv[1]) / f"{case.name}.onnx")
