#!/usr/bin/env python3
"""Time tenon::preprocess beside OpenCV's cvtColor, resize and blobFromImage, in turns. Prints Markdown.

Tenon's time includes its planning. OpenCV converts only what blobFromImage cannot take.
It antialiases with INTER_AREA.
"""

import argparse
import ctypes
import statistics
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from compare import Result
from runtimes import Tenon, TenonContext, address
from turns import in_turns

# Each format's place in tenon::PixelFormat, and OpenCV's conversions to it from BGR and from it to RGB.
FORMATS = {
    "BGR": (1, None, None),
    "RGBA": (2, cv2.COLOR_BGR2RGBA, cv2.COLOR_RGBA2RGB),
    "NV12": (5, cv2.COLOR_BGR2YUV_I420, cv2.COLOR_YUV2RGB_NV12),
    "YUYV": (7, cv2.COLOR_BGR2YUV_YUY2, cv2.COLOR_YUV2RGB_YUY2),
}
SIZES = [(480, 640, 224), (480, 640, 640), (720, 1280, 416), (1080, 1920, 224), (1080, 1920, 640), (2160, 3840, 224)]


def make_frame(name: str, height: int, width: int) -> Any:
    """Random, but smooth enough for the two ways of antialiasing to agree."""
    coarse = np.random.default_rng(0).integers(30, 226, (9, 12, 3), np.uint8)
    frame: Any = cv2.resize(coarse, (width, height))
    if (conversion := FORMATS[name][1]) is not None:
        frame = cv2.cvtColor(frame, conversion)
    if name == "NV12":
        frame[height:] = frame[height:].reshape(2, -1).T.reshape(-1, width)
    return frame


def measure(context: TenonContext, name: str, size: tuple[int, int, int], antialias: bool, threads: int) -> Result:
    (height, width, side), (code, _, conversion) = size, FORMATS[name]
    frame, ours = make_frame(name, height, width), np.empty((1, 3, side, side), np.float32)
    settings = (ctypes.c_int * 5)(height, width, code, side, antialias)
    arguments = context.handle, address(frame), settings, address(ours)
    converted, small = np.empty((height, width, 3), np.uint8), np.empty((side, side, 3), np.uint8)
    interpolation = cv2.INTER_AREA if antialias and side <= height else cv2.INTER_LINEAR

    def opencv() -> Any:
        picture = frame if conversion is None else cv2.cvtColor(frame, conversion, converted)
        cv2.resize(picture, (side, side), small, interpolation=interpolation)
        return cv2.dnn.blobFromImage(small, 1 / 255, mean=(127.5, 127.5, 127.5), swapRB=conversion is None)

    pieces: dict[str, Callable[[], object]] = {
        Tenon.name: lambda: context.library.tenon_preprocess(*arguments),
        "OpenCV": opencv,
    }
    pieces[Tenon.name]()
    if not np.abs(ours - opencv()).max() <= 3 / 255:
        raise SystemExit(f"{name} at {size}: the results differ by over three levels")
    return Result(name, in_turns(pieces, 7, 0.02, threads))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    threads = parser.parse_args().threads
    context = TenonContext(threads)
    cv2.setNumThreads(threads)
    print(f"Tenon's ms on {context.isa}, with the ratio to OpenCV {cv2.__version__}. Threads: {threads}.\n")
    print(f"| Frame | Input | Antialiased | {' | '.join(FORMATS)} |\n|---|--:|---|" + "--:|" * len(FORMATS))
    ratios = []
    for antialias in (False, True):
        for size in SIZES:
            results = [measure(context, name, size, antialias, threads) for name in FORMATS]
            ratios += [result.ratio("OpenCV") for result in results]
            cells = " | ".join(f"{result.ms(Tenon.name):.2f} ({result.ratio('OpenCV'):.1f})" for result in results)
            print(f"| {size[1]}x{size[0]} | {size[2]} | {'yes' if antialias else 'no'} | {cells} |")
    print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.2f}. Lowest: {min(ratios):.2f}.")


if __name__ == "__main__":
    main()
