"""Preprocessing and single operations. Without a `context`, they run on the default one for the CPU.

An image is [N, C, H, W] or, with `channels_last`, [N, H, W, C]. A size is one number, or a height and a width.
"""

import operator
from collections.abc import Sequence
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _native
from ._context import Context, native_of
from ._errors import raising_errors
from ._records import Preprocessing

Size = int | Sequence[int]
Padding = Size | Literal["same"]
PLAIN = Preprocessing()


def pair(size: Size) -> tuple[int, int]:
    height, width = size if isinstance(size, Sequence | np.ndarray) else (size, size)
    return operator.index(height), operator.index(width)


def sides(padding: Padding) -> list[int]:
    if isinstance(padding, str):
        if padding != "same":
            raise _native.Error(f"the padding must be numbers or 'same', not {padding!r}")
        return []
    if isinstance(padding, Sequence) and len(padding) == 4:
        return [operator.index(cast(int, side)) for side in padding]
    return list(pair(padding)) * 2


@raising_errors
def preprocess(
    frame: object,
    size: Size,
    options: Preprocessing = PLAIN,
    *,
    format: str = "rgb",
    dtype: DTypeLike = np.float32,
    out: NDArray[Any] | None = None,
    context: Context | None = None,
) -> NDArray[Any]:
    """Crops, resizes, converts the colours and normalises a frame of uint8, into a batch of one image.

    The frame has OpenCV's shapes: [H, W, C] for rgb, bgr, rgba, bgra and yuyv, [H, W] for gray, and [H * 3 / 2, W] for
    nv12, nv21, i420 and yv12. The result is float32, uint8 or int8. `out` takes the place of a new array.
    """
    channels = 1 if options.channels == "gray" else 3
    shape = (1, *pair(size), channels) if options.channels_last else (1, channels, *pair(size))
    if out is None:
        out = np.empty(shape, dtype)
    elif tuple(out.shape) != shape:
        raise _native.Error(f"out must have the shape {shape}, not {tuple(out.shape)}")
    _native.preprocess(native_of(context), out, frame, format, options)
    return out


@raising_errors
def to_frame(points: ArrayLike, frame_size: Size, size: Size, options: Preprocessing = PLAIN) -> NDArray[np.float64]:
    """Where points of the input that preprocess made lie in the frame. Their last axis is x and y."""
    matrix = np.reshape(_native.to_frame(pair(frame_size), pair(size), options), (2, 3))
    return np.asarray(np.asarray(points, np.float64) @ matrix[:, :2].T + matrix[:, 2])


@raising_errors
def matmul(a: object, b: object, *, context: Context | None = None) -> NDArray[Any]:
    """The matrix product, with NumPy's rules for batches and vectors."""
    return _native.matmul(native_of(context), a, b)


@raising_errors
def conv2d(
    image: object,
    weights: object,
    bias: object = None,
    *,
    stride: Size = 1,
    padding: Padding = 0,
    dilation: Size = 1,
    groups: int = 1,
    channels_last: bool = False,
    context: Context | None = None,
) -> NDArray[Any]:
    """As PyTorch's, with weights of [outputs, inputs / groups, H, W]. Four paddings are top, left, bottom and right."""
    settings = pair(stride), sides(padding), pair(dilation), groups, channels_last
    return _native.conv2d(native_of(context), image, weights, [] if bias is None else [bias], *settings)


@raising_errors
def max_pool(
    image: object,
    kernel: Size = 2,
    *,
    stride: Size | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    channels_last: bool = False,
    context: Context | None = None,
) -> NDArray[Any]:
    """The largest value in each window. The stride is by default the kernel's size."""
    window = pair(kernel), pair(kernel if stride is None else stride), sides(padding), ceil_mode
    return _native.pool(native_of(context), True, image, *window, False, channels_last)


@raising_errors
def average_pool(
    image: object,
    kernel: Size = 2,
    *,
    stride: Size | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    count_padding: bool = False,
    channels_last: bool = False,
    context: Context | None = None,
) -> NDArray[Any]:
    """The mean of each window. With `count_padding`, as by default in PyTorch, padding counts as zeros."""
    window = pair(kernel), pair(kernel if stride is None else stride), sides(padding), ceil_mode
    return _native.pool(native_of(context), False, image, *window, count_padding, channels_last)


@raising_errors
def resize(
    image: object,
    size: Size,
    *,
    interpolation: str = "bilinear",
    coordinates: str = "half_pixel",
    rounding: str = "half_down",
    antialias: bool = False,
    channels_last: bool = False,
    context: Context | None = None,
) -> NDArray[Any]:
    """`interpolation` is nearest, bilinear or bicubic.

    `coordinates` is half_pixel, pytorch_half_pixel, half_pixel_symmetric, align_corners or asymmetric, as in ONNX.
    `rounding`, for nearest, is half_down, half_up, floor or ceil.
    """
    settings = pair(size), interpolation, coordinates, rounding, antialias, channels_last
    return _native.resize(native_of(context), image, *settings)


@raising_errors
def warp_affine(
    image: object,
    matrix: ArrayLike,
    size: Size,
    *,
    interpolation: str = "bilinear",
    border: str = "constant",
    fill: float = 0,
    channels_last: bool = False,
    context: Context | None = None,
) -> NDArray[Any]:
    """As cv2.warpAffine with a 2 by 3 matrix, but `size` is the height and then the width."""
    if np.shape(matrix) != (2, 3):
        raise _native.Error(f"the matrix must be 2 by 3, not {np.shape(matrix)}")
    settings = pair(size), interpolation, border, fill, channels_last
    return _native.warp_affine(native_of(context), image, np.ravel(matrix).tolist(), *settings)
