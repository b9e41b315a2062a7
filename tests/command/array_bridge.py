"""Calls Tenon's operations on NumPy's arrays, through the library that array_bridge.cpp builds."""

import ctypes
import functools
import os
from pathlib import Path

import numpy as np

TYPES = [np.dtype(code) for code in ("f4", "f8", "f2", "i1", "u1", "i4", "i8", "i2", "u2")]  # as in tenon::DataType
BORDERS = ["constant", "edge", "reflect", "wrap", "symmetric"]


class Refusal(Exception):
    pass


class Array(ctypes.Structure):
    _fields_ = [
        ("memory", ctypes.c_void_p),
        *((name, ctypes.c_int64) for name in ("span", "offset", "type", "rank")),
        *((name, ctypes.c_int64 * 8) for name in ("shape", "strides")),
    ]

    @classmethod
    def of(cls, x):
        strides = [stride // x.itemsize for stride in x.strides]
        reaches = [(extent - 1) * stride for extent, stride in zip(x.shape, strides, strict=True)] if x.size else []
        offset = -sum(reach for reach in reaches if reach < 0)
        span = sum(map(abs, reaches)) + 1 if x.size else 0
        first = x.ctypes.data - offset * x.itemsize
        return cls(first, span, offset, TYPES.index(x.dtype), x.ndim, x.shape, tuple(strides))

    def copied(self):
        data = ctypes.string_at(self.memory, self.span * TYPES[self.type].itemsize) if self.span else b""
        return np.frombuffer(data, TYPES[self.type]).reshape(self.shape[: self.rank])


@functools.cache
def library():
    return ctypes.CDLL(str(Path(__file__).parents[2] / "build/bin/libarray-bridge.so"))


def results_of(function, *arguments):
    results = []

    @ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.POINTER(Array))
    def deliver(name, array):
        results.append((name.decode(errors="replace"), array.contents.copied() if array else None))

    function(*arguments, deliver)
    if results and results[-1][1] is None:
        raise Refusal(results[-1][0])
    return results


def load(path):
    return dict(results_of(library().bridge_load, os.fsencode(path), path.suffix == ".npz"))


class Tenon:
    """Any attribute is an operation. It takes arrays, and then numbers and lists of numbers."""

    def __init__(self, name):
        self.device, _, place = name.partition("-")
        self.is_gpu = self.device in ("opencl", "vulkan")
        self.on_device = self.is_gpu or place == "device"

    def __getattr__(self, op):
        def call(*arguments):
            arrays = [Array.of(x) for x in arguments if isinstance(x, np.ndarray)]
            numbers = []
            for x in arguments[len(arrays) :]:
                numbers += [len(x), *x] if isinstance(x, list | tuple) else [np.nan if x is None else x]
            inputs, listed = (Array * len(arrays))(*arrays), (ctypes.c_double * len(numbers))(*numbers)
            head = op.encode(), self.device.encode(), self.on_device
            results = [x for _, x in results_of(library().bridge_call, *head, inputs, len(arrays), listed)]
            return results if op in ("split", "sort", "top_k") else results[0]

        return call

    def types(self, kinds="fiu"):
        return [one for one in TYPES if one.kind in kinds and not (self.is_gpu and one == np.float64)]


class Maker:
    """Random arrays, with their axes in any order in memory, reversed, and with gaps."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def between(self, low, high):
        return int(self.random.integers(low, high + 1))

    def among(self, choices):
        return choices[self.between(0, len(choices) - 1)]

    def shape(self, least=0, most=4):
        extents = [self.among([1, 2, 3, 5]) for _ in range(self.between(least, most))]
        if extents and self.between(0, 1):
            extents[self.between(0, len(extents) - 1)] = self.among([16, 33, 70])
        return tuple(extents)

    def broadcastable(self, shape):
        return tuple(1 if self.between(0, 3) == 0 else extent for extent in shape[self.among([0, 0, 1, 9]) :])

    def axis(self, rank):
        return self.between(-rank, rank - 1)

    def axes(self, rank):
        chosen = self.random.permutation(rank)[: self.between(0, rank)]
        return [int(axis) - rank * self.between(0, 1) for axis in sorted(chosen)]

    def scattered(self, x):
        if x.ndim == 0 or self.between(0, 2) == 0:
            return np.array(x, order="C")
        order = self.random.permutation(x.ndim)
        steps = [self.among([1, 1, 1, 2, -1]) for _ in order]
        memory = np.zeros([x.shape[axis] * abs(step) + 1 for axis, step in zip(order, steps, strict=True)], x.dtype)
        view = memory[tuple(slice(None, None, step) for step in steps)].transpose(np.argsort(order))
        view = view[tuple(map(slice, x.shape))]
        view[...] = x
        return view

    def array(self, shape, dtype="f4", low=None, high=None):
        dtype = np.dtype(dtype)
        if dtype.kind == "f":
            values = self.random.uniform(-4 if low is None else low, high or 4, shape)
        else:
            low, high = np.iinfo(dtype).min if low is None else low, high or np.iinfo(dtype).max
            values = self.random.integers(max(low, np.iinfo(dtype).min), high, shape, dtype, endpoint=True)
        return self.scattered(np.array(values, dtype))


def assert_same(got, wanted, tolerance=0):
    """The tolerance is in units of the last place of the type, at the size of each value or of 1."""
    wanted = np.asarray(wanted)
    assert (got.shape, got.dtype) == (wanted.shape, np.uint8 if wanted.dtype == bool else wanted.dtype)
    if tolerance == 0 or got.dtype.kind != "f":
        np.testing.assert_array_equal(got, wanted)
    else:
        allowed = tolerance * np.finfo(got.dtype).eps
        np.testing.assert_allclose(got.astype(float), wanted.astype(float), rtol=allowed, atol=allowed)
