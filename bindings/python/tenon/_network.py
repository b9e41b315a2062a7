"""Models that are ready to run."""

import os
import threading
from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from . import _native
from ._context import Context
from ._errors import raising_errors
from ._records import Plan, Preprocessing, Profile, ProfileRow, Step, ports_from


def named(inputs: tuple[object, ...]) -> list[tuple[str, object]]:
    """From arrays, or from one list or dict of them. Those with an empty name go by their position."""
    if len(inputs) == 1 and isinstance(inputs[0], dict | Mapping):
        return list(inputs[0].items())
    return [("", x) for x in (inputs[0] if len(inputs) == 1 and isinstance(inputs[0], list | tuple) else inputs)]


def listed(out: object) -> Sequence[object] | None:
    return out if out is None or isinstance(out, list | tuple) else [out]


class Network:
    """A model, ready to run on one device. Any number of threads may run it at once, on one copy of the weights.

    `model` is the path of an ONNX file, a TFLite file or a Darknet cfg, or the bytes of one of the first two. `device`
    is a Context to share, or else it and the next three open one. `outputs` names tensors or layers to give in place of
    the model's own, and `bundled_model` picks one of a MediaPipe bundle.

    `inputs` and `outputs` are lists of Port. `labels` and `properties` are what the file says of itself.
    """

    @raising_errors
    def __init__(
        self,
        model: str | os.PathLike[str] | bytes,
        device: str | Context = "cpu",
        threads: int = 0,
        *,
        precision: str = "fp32",
        allow_cpu_fallback: bool = False,
        outputs: Sequence[str] = (),
        bundled_model: str = "",
    ) -> None:
        if not isinstance(device, Context):
            device = Context(device, threads, precision=precision, allow_cpu_fallback=allow_cpu_fallback)
        elif (threads, precision, allow_cpu_fallback) != (0, "fp32", False):
            raise _native.Error("a Context has its own threads, precision and fallback: give those when making it")
        self.context = device
        is_path = isinstance(model, str | os.PathLike)
        source = os.fsencode(model) if is_path else memoryview(model).tobytes()  # type: ignore[arg-type]
        self._model = _native.Model(source, is_path, outputs, bundled_model)
        self._native = _native.Network(device._native, self._model)
        self.inputs, self.outputs = ports_from(self._model.inputs()), ports_from(self._model.outputs())
        self.labels, self.properties = self._model.labels(), dict(self._model.properties())

    @raising_errors
    def run(self, *inputs: object, out: object = None) -> list[NDArray[Any]]:
        """The outputs, in the model's order. The inputs are arrays in that order, or a list or a dict of them.

        With `out`, a dense array or a list of them, it writes into those and gives them back. A model that keeps state
        starts each run from the initial one: a Session carries it on.
        """
        return self._native.run(named(inputs), listed(out))

    @raising_errors
    def plan(self, *shapes: Sequence[int]) -> Plan:
        """What runs where, for inputs of these shapes or by default the model's own."""
        inputs, outputs, steps, *rest = self._native.plan(shapes)
        return Plan(ports_from(inputs), ports_from(outputs), [Step(*step) for step in steps], *rest)

    @raising_errors
    def profile(self, *inputs: object, seconds: float = 1) -> Profile:
        """Times each step of runs on these inputs, for about this long."""
        rows, run_ms = self._native.profile(named(inputs), seconds)
        return Profile([ProfileRow(kind, Step(*step), *rest) for kind, step, *rest in rows], run_ms)

    def preprocessing(self) -> Preprocessing:
        """For tenon.preprocess. It is an Error unless the file says how its pixels are scaled."""
        return Preprocessing(*self._model.preprocessing())


class Session:
    """The state of a model's variables and recurrent layers, carried from each run to the next, for one stream."""

    @raising_errors
    def __init__(self, network: Network) -> None:
        self._native = _native.Session(network._native)
        self._one_at_a_time = threading.Lock()

    @raising_errors
    def run(self, *inputs: object, out: object = None) -> list[NDArray[Any]]:
        """As Network.run. One that fails leaves the state as it was."""
        with self._one_at_a_time:
            return self._native.run(named(inputs), listed(out))

    def reset(self) -> None:
        """Goes back to the state before the first run."""
        with self._one_at_a_time:
            self._native.reset()
