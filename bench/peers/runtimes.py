"""Tenon and its peers behind one interface: each opens an ONNX model with one input and one output, in float32.

Each imports its library only when opened, so that a process which measures one holds no other.
"""

import importlib.metadata
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from turns import NARROW_TOLERANCE, TOLERANCE

Floats = NDArray[np.float32]


@dataclass
class Job:
    model: Path
    image: Floats  # NCHW
    output_shape: tuple[int, ...]
    threads: int
    converted: Path  # a folder for the model in other formats


class NotApplicableError(Exception):
    """This runtime cannot run this model."""


class Runtime:
    name = package = ""
    tolerance = TOLERANCE

    def __init__(self, job: Job) -> None:
        raise NotImplementedError

    def run(self) -> object:
        """The part that is timed. Each runtime already has its input in the layout that it prefers."""
        raise NotImplementedError

    def output(self) -> Floats:
        return np.asarray(self.run(), np.float32)

    @classmethod
    def title(cls) -> str:
        return f"{cls.name} {importlib.metadata.version(cls.package)}" if cls.package else cls.name


class Tenon(Runtime):
    name, precision = "Tenon", "fp32"

    def __init__(self, job: Job, result_type: DTypeLike = np.float32) -> None:
        import tenon

        self.network = tenon.Network(job.model, threads=job.threads, precision=self.precision)
        self.image, self.results = job.image, [np.empty(job.output_shape, result_type)]

    def run(self) -> NDArray[Any]:
        return self.network.run(self.image, out=self.results)[0]


class TenonIn16Bits(Tenon):
    precision, tolerance = "any16", NARROW_TOLERANCE


class OnnxRuntime(Runtime):
    name, package = "ONNX Runtime", "onnxruntime"

    def __init__(self, job: Job) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = job.threads
        # Its workers spin within a run as usual, but leave the cores free for the next turn.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self.session = onnxruntime.InferenceSession(job.model, options, providers=["CPUExecutionProvider"])
        self.inputs = {self.session.get_inputs()[0].name: job.image}

    def run(self) -> object:
        return self.session.run(None, self.inputs)[0]


class OpenVino(Runtime):
    name, package = "OpenVINO", "openvino"
    precision: Mapping[str, str] = MappingProxyType({"INFERENCE_PRECISION_HINT": "f32"})

    def __init__(self, job: Job) -> None:
        sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # it would report its use
        import openvino

        settings = {
            **self.precision,
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": job.threads,
            "ENABLE_CPU_PINNING": False,  # it would pin the thread that times the others too
        }
        self.request = openvino.Core().compile_model(str(job.model), "CPU", settings).create_infer_request()
        self.request.set_input_tensor(openvino.Tensor(job.image, shared_memory=True))

    def run(self) -> object:
        return self.request.infer(share_outputs=True)[0]


class OpenVinoAsItComes(OpenVino):
    """It multiplies in bf16 where the processor can."""

    name, precision, tolerance = "OpenVINO by default", MappingProxyType({}), NARROW_TOLERANCE


class Mnn(Runtime):
    name, package = "MNN", "MNN"

    def __init__(self, job: Job) -> None:
        import _mnncengine as mnn

        converted = job.converted / "model.mnn"
        if not converted.exists() or converted.stat().st_mtime < job.model.stat().st_mtime:
            job.converted.mkdir(parents=True, exist_ok=True)
            # This is the converter itself. Its command-line wrapper would report its use.
            convert = [sys.executable, "-c", "import sys, _tools; _tools.mnnconvert(sys.argv)", "-f", "ONNX"]
            subprocess.run([*convert, "--modelFile", job.model, "--MNNModel", converted], capture_output=True)
            if not converted.exists():
                raise NotApplicableError("its converter failed")
        self.interpreter = mnn.Interpreter(str(converted))
        self.session = self.interpreter.createSession({"numThread": job.threads, "precision": "high"})
        self.pixels = job.image
        self.image, self.result = (
            mnn.Tensor(array.shape, mnn.Halide_Type_Float, array, mnn.Tensor_DimensionType_Caffe)
            for array in (job.image, np.zeros(job.output_shape, np.float32))
        )

    def run(self) -> object:
        self.interpreter.getSessionInput(self.session).copyFrom(self.image)  # a run may overwrite its input
        self.interpreter.runSession(self.session)
        return self.interpreter.getSessionOutput(self.session).copyToHostTensor(self.result)

    def output(self) -> Floats:
        self.run()
        return np.array(self.result.getNumpyData(), np.float32)


def to_ncnn(job: Job) -> Path:
    """The file of layers, from ncnn's own converter, or from an earlier run of it."""
    layers = job.converted / "model.ncnn.param"
    if not layers.exists() or layers.stat().st_mtime < job.model.stat().st_mtime:
        job.converted.mkdir(parents=True, exist_ok=True)
        shutil.copy(job.model, job.converted / "model.onnx")
        pnnx = importlib.metadata.distribution("pnnx").locate_file("pnnx/pnnx")
        command = [str(pnnx), "model.onnx", f"inputshape={list(job.image.shape)}", "fp16=0"]
        if subprocess.run(command, cwd=job.converted, capture_output=True).returncode != 0:
            raise NotApplicableError("pnnx could not convert it")
    return layers


class Ncnn(Runtime):
    name, package = "ncnn", "ncnn"

    def __init__(self, job: Job) -> None:
        import ncnn

        layers = to_ncnn(job)
        self.net = ncnn.Net()
        options = self.net.opt
        options.num_threads = job.threads
        options.use_vulkan_compute = options.use_bf16_storage = False
        options.use_fp16_packed = options.use_fp16_storage = options.use_fp16_arithmetic = False
        if self.net.load_param(str(layers)) != 0 or self.net.load_model(str(layers.with_suffix(".bin"))) != 0:
            raise NotApplicableError("it could not load the converted model")
        self.pixels = job.image[0]
        self.image = ncnn.Mat(self.pixels)

    def run(self) -> object:
        with self.net.create_extractor() as extractor:
            extractor.input("in0", self.image)
            return extractor.extract("out0")[1]

    def output(self) -> Floats:
        return np.array(self.run())


class LiteRt(Runtime):
    """XNNPACK is its default delegate."""

    name, package = "LiteRT", "ai-edge-litert"

    def __init__(self, job: Job) -> None:
        from ai_edge_litert.interpreter import Interpreter
        from onnx_to_tflite import to_tflite

        try:
            self.interpreter = Interpreter(model_content=to_tflite(job.model), num_threads=job.threads)
        except LookupError as unknown:
            raise NotApplicableError(f"the converter does not know {unknown}") from None
        self.interpreter.allocate_tensors()
        self.interpreter.set_tensor(self.interpreter.get_input_details()[0]["index"], job.image.transpose(0, 2, 3, 1))

    def run(self) -> object:
        return self.interpreter.invoke()

    def output(self) -> Floats:
        self.run()
        result: Floats = self.interpreter.get_tensor(self.interpreter.get_output_details()[0]["index"])
        return result.transpose(0, 3, 1, 2) if result.ndim == 4 else result


class OpenCv(Runtime):
    """Only for a model that is one bilinear resize. It gets the image with its channels interleaved."""

    name, package = "OpenCV", "opencv-python-headless"

    def __init__(self, job: Job) -> None:
        import cv2
        import onnx

        types = {node.op_type for node in onnx.load(job.model).graph.node}
        if "Resize" not in types or "Conv" in types:
            raise NotApplicableError
        cv2.setNumThreads(job.threads)
        self.resize = cv2.resize
        self.image = np.ascontiguousarray(job.image[0].transpose(1, 2, 0))
        self.result = np.empty((*job.output_shape[2:], job.output_shape[1]), np.float32)

    def run(self) -> object:
        return self.resize(self.image, (self.result.shape[1], self.result.shape[0]), self.result)

    def output(self) -> Floats:
        self.run()
        return self.result.transpose(2, 0, 1)


PEERS: dict[str, type[Runtime]] = {
    "onnxruntime": OnnxRuntime,
    "openvino": OpenVino,
    "openvino-default": OpenVinoAsItComes,
    "ncnn": Ncnn,
    "mnn": Mnn,
    "litert": LiteRt,
    "opencv": OpenCv,
}
