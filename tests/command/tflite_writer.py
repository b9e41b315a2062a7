"""Writes small TFLite files, and runs them in LiteRT."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from flatbuffers import flexbuffers


def filled(name, /, **fields):
    table = getattr(schema, name + "T")()
    for field, value in fields.items():
        assert hasattr(table, field), field
        setattr(table, field, value)
    return table


class Writer:
    """Tensors are known by their positions. A computed one is stored with no shape, which a reader must infer."""

    def __init__(self):
        self.graph = filled("SubGraph", tensors=[], inputs=[], outputs=[], operators=[])
        self.model = filled("Model", version=3, operatorCodes=[], subgraphs=[self.graph], buffers=[schema.BufferT()])
        self.inputs, self.types, self.number = {}, set(), 0

    def subgraph(self):
        """A writer for a further subgraph of the same model."""
        inner = Writer()
        inner.model, inner.types, inner.number = self.model, self.types, len(self.model.subgraphs)
        self.model.subgraphs.append(inner.graph)
        return inner

    def parameter(self, dtype, shape=()):
        self.graph.inputs.append(self.tensor("parameter", dtype, shape))
        return self.graph.inputs[-1]

    def tensor(self, name, dtype, shape=(), **fields):
        kind = getattr(schema.TensorType, dtype if isinstance(dtype, str) else np.dtype(dtype).name.upper())
        name = f"{name}_{len(self.graph.tensors)}"
        self.graph.tensors.append(filled("Tensor", name=name, type=kind, shape=list(shape), **fields))
        return len(self.graph.tensors) - 1

    def name(self, position):
        return self.graph.tensors[position].name

    def input(self, values, **fields):
        self.graph.inputs.append(self.tensor("input", values.dtype, values.shape, **fields))
        self.inputs[self.name(self.graph.inputs[-1])] = values
        return self.graph.inputs[-1]

    def constant(self, values, shape=None, **fields):
        values = np.int32(values) if isinstance(values, list) else np.asarray(values)
        self.model.buffers.append(filled("Buffer", data=np.frombuffer(values.tobytes(), np.uint8)))
        return self.tensor(
            "constant", values.dtype, shape or values.shape, buffer=len(self.model.buffers) - 1, **fields
        )

    def step(self, type_name, *inputs, options="", count=1, dtype=np.float32, custom=None, shape=(), **fields):
        """An input is a tensor's position, None to leave it out, an array, or a list of int32."""
        code = schema.BuiltinOperator.CUSTOM if custom else getattr(schema.BuiltinOperator, type_name)
        self.model.operatorCodes.append(
            filled(
                "OperatorCode", deprecatedBuiltinCode=min(code, 127), builtinCode=code, customCode=custom and type_name
            )
        )
        self.model.operatorCodes[-1].version = 2 if type_name == "BROADCAST_TO" else 1  # its first
        positions = [-1 if x is None else x if type(x) is int else self.constant(x) for x in inputs]
        outputs = [
            self.tensor(type_name, one, shape) for one in (dtype if isinstance(dtype, list) else [dtype] * count)
        ]
        step = filled("Operator", opcodeIndex=len(self.model.operatorCodes) - 1, inputs=positions, outputs=outputs)
        if options:
            step.builtinOptionsType = getattr(schema.BuiltinOptions, options + "Options")
            step.builtinOptions = filled(options + "Options", **fields)
        if custom:
            step.customOptions = np.frombuffer(
                flexbuffers.Dumps(custom) if isinstance(custom, dict) else np.int32(custom), np.uint8
            )
        self.graph.operators.append(step)
        self.types.add(type_name)
        return outputs[0] if len(outputs) == 1 else outputs

    def output(self, *arguments, **keywords):
        results = self.step(*arguments, **keywords)
        self.graph.outputs += results if isinstance(results, list) else [results]
        return results

    def save(self, path):
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        path.write_bytes(builder.Output())
        return path


def run_litert(path, inputs):
    """With its own kernels, which unlike XNNPACK do not mind the missing shapes."""
    peer = Interpreter(str(path), experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)
    ports = {port["name"]: port["index"] for port in peer.get_input_details()}
    for name, values in inputs.items():
        peer.resize_tensor_input(ports[name], values.shape)
    peer.allocate_tensors()
    for name, values in inputs.items():
        peer.set_tensor(ports[name], values)
    peer.invoke()
    return [peer.get_tensor(port["index"]) for port in peer.get_output_details()]
