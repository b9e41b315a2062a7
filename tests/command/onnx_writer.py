"""Writes small ONNX files, whose input is x and whose output is y."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


def node(kind, inputs, outputs="y", **attributes):
    """Names are separated by spaces, and `-` leaves an input out."""
    return helper.make_node(kind, [name.strip("-") for name in inputs.split()], outputs.split(), **attributes)


def save(path, nodes, x, opset=17, result=None, properties=None, outputs="y", **constants):
    code = helper.np_dtype_to_tensor_dtype
    tensors = [
        values if isinstance(values, onnx.TensorProto) else numpy_helper.from_array(np.asarray(values), name)
        for name, values in constants.items()
    ]
    ports = [helper.make_tensor_value_info(name, code(np.dtype(result or x.dtype)), None) for name in outputs.split()]
    graph = helper.make_graph(nodes, "g", [helper.make_tensor_value_info("x", code(x.dtype), x.shape)], ports, tensors)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)
    helper.set_model_props(model, properties or {})
    path.write_bytes(model.SerializeToString())
    return path


def classifier(path, weights, bias=0, last=(), **keywords):
    """Its scores are the picture's mean colour times `weights`, plus `bias`. The nodes `last` go on from `scores`."""
    nodes = [
        node("GlobalAveragePool", "x", "m"),
        node("Flatten", "m", "f"),
        node("Gemm", "f w b", "scores" if last else "y"),
    ]
    bias = np.broadcast_to(np.float32(bias), np.shape(weights)[1:])
    return save(path, [*nodes, *last], np.zeros((1, 3, 16, 16), np.float32), w=np.float32(weights), b=bias, **keywords)
