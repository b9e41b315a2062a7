from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

_Fields = tuple[Any, ...]
_Named = Sequence[tuple[str, object]]
_Pair = tuple[int, int]

version: str

class Error(Exception): ...

class Context:
    def __init__(self, device: str, threads: int, precision: str, isa: str, allow_cpu_fallback: bool, /) -> None: ...
    def fields(self) -> tuple[str, int, str, str, str]: ...
    def limits(self) -> tuple[float, float]: ...

class Model:
    def __init__(self, source: bytes, is_path: bool, outputs: Sequence[str], bundled_model: str, /) -> None: ...
    def inputs(self) -> list[_Fields]: ...
    def outputs(self) -> list[_Fields]: ...
    def labels(self) -> list[str]: ...
    def properties(self) -> list[tuple[str, str]]: ...
    def preprocessing(self) -> _Fields: ...

class Network:
    def __init__(self, context: Context, model: Model, /) -> None: ...
    def run(self, inputs: _Named, out: Sequence[object] | None, /) -> list[NDArray[Any]]: ...
    def plan(self, shapes: Sequence[Sequence[int]], /) -> _Fields: ...
    def profile(self, inputs: _Named, seconds: float, /) -> _Fields: ...

class Session:
    def __init__(self, network: Network, /) -> None: ...
    def run(self, inputs: _Named, out: Sequence[object] | None, /) -> list[NDArray[Any]]: ...
    def reset(self) -> None: ...

def default_context() -> Context: ...
def list_devices() -> list[_Fields]: ...
def preprocess(on: Context, out: object, pixels: object, format: str, options: object, /) -> None: ...
def to_frame(frame: _Pair, size: _Pair, options: object, /) -> list[float]: ...
def matmul(on: Context, a: object, b: object, /) -> NDArray[Any]: ...
def conv2d(
    on: Context,
    image: object,
    weights: object,
    bias: Sequence[object],
    stride: _Pair,
    padding: Sequence[int],
    dilation: _Pair,
    groups: int,
    channels_last: bool,
    /,
) -> NDArray[Any]: ...
def pool(
    on: Context,
    takes_max: bool,
    image: object,
    kernel: _Pair,
    stride: _Pair,
    padding: Sequence[int],
    ceil_mode: bool,
    count_padding: bool,
    channels_last: bool,
    /,
) -> NDArray[Any]: ...
def resize(
    on: Context,
    image: object,
    size: _Pair,
    interpolation: str,
    coordinates: str,
    rounding: str,
    antialias: bool,
    channels_last: bool,
    /,
) -> NDArray[Any]: ...
def warp_affine(
    on: Context,
    image: object,
    matrix: Sequence[float],
    size: _Pair,
    interpolation: str,
    border: str,
    fill: float,
    channels_last: bool,
    /,
) -> NDArray[Any]: ...
