"""Tenon runs ONNX, TFLite and Darknet models on CPUs and GPUs.

    net = tenon.Network("model.onnx", device="cpu", threads=2)
    (scores,) = net.run(x)

Arrays go in through the buffer protocol or DLPack, and come out as NumPy's, with no copy either way. Work releases the
GIL, and every failure is a tenon.Error.
"""

from ._context import Context, list_devices
from ._native import Error
from ._native import version as __version__
from ._network import Network, Session
from ._operations import average_pool, conv2d, matmul, max_pool, preprocess, resize, to_frame, warp_affine
from ._records import Device, Plan, Port, Preprocessing, Profile, ProfileRow, Step

__all__ = [
    "Context",
    "Device",
    "Error",
    "Network",
    "Plan",
    "Port",
    "Preprocessing",
    "Profile",
    "ProfileRow",
    "Session",
    "Step",
    "__version__",
    "average_pool",
    "conv2d",
    "list_devices",
    "matmul",
    "max_pool",
    "preprocess",
    "resize",
    "to_frame",
    "warp_affine",
]
