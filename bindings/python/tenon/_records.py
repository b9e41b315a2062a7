"""The plain values that go into Tenon and come out of it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

Extents = tuple[int | None, ...]


@dataclass(frozen=True)
class Device:
    name: str  # as Context takes it
    available: bool
    kind: str  # cpu or, for a GPU, discrete, integrated or software
    description: str  # what it is, or why it cannot be used


@dataclass(frozen=True)
class Port:
    """An input or output of a model."""

    name: str
    dtype: np.dtype[Any]  # booleans are uint8
    shape: Extents | None  # with None for an extent that can change, or None if even the rank is unknown
    quantization: tuple[float, int] | None  # a value q stands for scale * (q - zero_point)


@dataclass(frozen=True)
class Step:
    """One kernel, which may do the work of several layers."""

    name: str  # of its first layer
    operations: tuple[str, ...]  # the type of each layer
    device: str
    algorithm: str
    output_shape: Extents
    macs: int  # multiply-adds
    bytes: int  # of its inputs, parameters and output


@dataclass(frozen=True)
class Plan:
    """What a network runs where, for one set of input shapes."""

    inputs: list[Port]
    outputs: list[Port]
    steps: list[Step]
    peak_bytes: int  # of the weights and one run
    choice: str  # for the device "auto": where it runs, and why
    precision: str  # a sentence on its arithmetic, unless that is plain float
    caveat: str  # a sentence on what it had to guess or leave out, if anything


@dataclass(frozen=True)
class ProfileRow:
    kind: str  # step, upload or download
    step: Step
    ms: float
    share_of_limit: float  # the time that the device's limits allow, over the time taken
    limited_by_memory: bool  # rather than by arithmetic


@dataclass(frozen=True)
class Profile:
    """Where a network's time goes."""

    rows: list[ProfileRow]
    run_ms: float  # of a run with no profiling


@dataclass(frozen=True)
class Preprocessing:
    """How a frame becomes an input. Each value is (level - mean) * scale, for a level of 0 to 255."""

    fit: str = "stretch"  # or crop or letterbox
    antialias: bool = True  # as Pillow and torchvision do; OpenCV's bilinear resize does not
    mean: tuple[float, float, float] = (0, 0, 0)
    scale: tuple[float, float, float] = (1 / 255, 1 / 255, 1 / 255)
    channels: str = "rgb"  # of the input; or bgr or gray
    channels_last: bool = False
    bar_level: float = 127.5  # of a letterbox, and of a constant border
    quantization: tuple[float, int] | None = None  # as in a Port, for a result of uint8 or int8
    yuv: str = "bt601"  # or bt601_full, bt709 or bt709_full
    region: tuple[int, int, int, int] | None = None  # top, left, height and width, which may cross the frame's edge
    rotated_region: tuple[float, float, float, float, float] | None = None  # x, y, height, width, clockwise radians
    border: str = "constant"  # outside the frame; or edge, reflect, wrap or symmetric


def ports_from(listed: list[tuple[Any, ...]]) -> list[Port]:
    return [Port(name, np.dtype(dtype), shape, quantization) for name, dtype, shape, quantization in listed]
