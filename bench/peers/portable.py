"""Tenon through ctypes, from the library that portable.cpp builds, for what the Python package cannot do.

The report kit must run under whatever Python another machine has, and a comparison of compilers loads several builds.
"""

import ctypes
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


def address(array: Floats) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


class Context:
    """On one thread."""

    def __init__(self, library: Path, device: str = "cpu", in_16_bits: bool = False) -> None:
        self.library = ctypes.CDLL(str(library))
        for function in (self.library.tenon_context, self.library.tenon_open, self.library.tenon_factors):
            function.restype = ctypes.c_void_p
        self.handle = ctypes.c_void_p(self.library.tenon_context(device.encode(), 1, in_16_bits))


class Network:
    """For a model with one input and one output. Each run reads `image` again."""

    def __init__(self, context: Context, model: Path, image: Floats, output_shape: tuple[int, ...]) -> None:
        self.library, self.image, self.result = context.library, image, np.empty(output_shape, np.float32)
        addresses = (ctypes.c_void_p * 2)(address(image), address(self.result))
        self.handle = ctypes.c_void_p(self.library.tenon_open(context.handle, bytes(model), addresses))

    def __del__(self) -> None:
        self.library.tenon_close(self.handle)

    def run(self) -> Floats:
        self.library.tenon_run(self.handle)
        return self.result


class Product:
    """Of two square matrices, which stay on the device."""

    def __init__(self, context: Context, a: Floats, b: Floats) -> None:
        self.library, self.shape = context.library, a.shape
        self.handle = ctypes.c_void_p(self.library.tenon_factors(context.handle, address(a), address(b), len(a)))

    def repeat(self, times: int) -> None:
        self.library.tenon_multiply(self.handle, times, None)

    def download(self) -> Floats:
        product = np.empty(self.shape, np.float32)
        self.library.tenon_multiply(self.handle, 1, address(product))
        return product
