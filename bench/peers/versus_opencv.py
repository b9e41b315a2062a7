#!/usr/bin/env python3
"""Time preprocessing, resizing and warping beside OpenCV, in turns. Prints Markdown.

Tenon's time includes its planning. To preprocess, OpenCV runs cvtColor for what blobFromImage cannot take, resize and
blobFromImage. It antialiases with INTER_AREA.
"""

import argparse
import statistics
from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np
import tenon
from compare import Result
from turns import in_turns

# OpenCV's conversions to each format from BGR, and from it to RGB.
FORMATS = {
    "bgr": (None, None),
    "rgba": (cv2.COLOR_BGR2RGBA, cv2.COLOR_RGBA2RGB),
    "nv12": (cv2.COLOR_BGR2YUV_I420, cv2.COLOR_YUV2RGB_NV12),
    "yuyv": (cv2.COLOR_BGR2YUV_YUY2, cv2.COLOR_YUV2RGB_YUY2),
}
SIZES = [(480, 640, 224), (480, 640, 640), (720, 1280, 416), (1080, 1920, 224), (1080, 1920, 640), (2160, 3840, 224)]


def make_frame(name: str, height: int, width: int) -> Any:
    """Random, but smooth enough for the two ways of antialiasing to agree."""
    coarse = np.random.default_rng(0).integers(30, 226, (9, 12, 3), np.uint8)
    frame: Any = cv2.resize(coarse, (width, height))
    if (conversion := FORMATS[name][0]) is not None:
        frame = cv2.cvtColor(frame, conversion)
    if name == "nv12":
        frame[height:] = frame[height:].reshape(2, -1).T.reshape(-1, width)
    return frame


def race(ours: Callable[[], Any], theirs: Callable[[], Any], tolerance: float, subject: str, threads: int) -> Result:
    expected = theirs()
    if not np.abs(ours().reshape(expected.shape).astype(float) - expected).max() <= tolerance:
        raise SystemExit(f"{subject}: the results differ")
    return Result(subject, in_turns({"Tenon": ours, "OpenCV": theirs}, 7, 0.02, threads))


def preprocessing(context: tenon.Context, name: str, size: tuple[int, int, int], antialias: bool) -> Result:
    (height, width, side), conversion = size, FORMATS[name][1]
    frame, out = make_frame(name, height, width), np.empty((1, 3, side, side), np.float32)
    options = tenon.Preprocessing(antialias=antialias, mean=(127.5, 127.5, 127.5))
    converted, small = np.empty((height, width, 3), np.uint8), np.empty((side, side, 3), np.uint8)
    interpolation = cv2.INTER_AREA if antialias and side <= height else cv2.INTER_LINEAR

    def opencv() -> Any:
        picture = frame if conversion is None else cv2.cvtColor(frame, conversion, converted)
        cv2.resize(picture, (side, side), small, interpolation=interpolation)
        return cv2.dnn.blobFromImage(small, 1 / 255, mean=(127.5, 127.5, 127.5), swapRB=conversion is None)

    ours = partial(tenon.preprocess, frame, side, options, format=name, out=out, context=context)
    return race(ours, opencv, 3 / 255, f"{name} at {size}", context.threads)


def resizing(context: tenon.Context, image: Any, size: tuple[int, int], interpolation: str) -> Result:
    settings: dict[str, Any] = {"coordinates": "asymmetric", "rounding": "floor"} if interpolation == "nearest" else {}
    ours = partial(
        tenon.resize, image[None], size, interpolation=interpolation, channels_last=True, context=context, **settings
    )
    flag = cv2.INTER_NEAREST if interpolation == "nearest" else cv2.INTER_LINEAR
    theirs = partial(cv2.resize, image, size[::-1], interpolation=flag)
    return race(ours, theirs, 1, f"{interpolation} to {size[1]}x{size[0]}", context.threads)


def cropping(context: tenon.Context, image: Any, side: int, scale: float) -> Result:
    centre = np.array(image.shape[1::-1]) / 2
    matrix: Any = cv2.getRotationMatrix2D(tuple(centre), 20, scale)
    matrix[:, 2] += side / 2 - centre
    ours = partial(tenon.warp_affine, image[None], matrix, side, channels_last=True, context=context)
    theirs = partial(cv2.warpAffine, image, matrix, (side, side))
    return race(ours, theirs, 1, f"affine crop of {side}x{side}", context.threads)


def cells(results: list[Result]) -> str:
    return " | ".join(f"{result.ms('Tenon'):.2f} ({result.ratio('OpenCV'):.1f})" for result in results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    context = tenon.Context(threads=parser.parse_args().threads)
    cv2.setNumThreads(context.threads)
    print(f"Tenon's ms on {context.isa}, with the ratio to OpenCV {cv2.__version__}. Threads: {context.threads}.\n")
    print(f"| Frame | Input | Antialiased | {' | '.join(FORMATS).upper()} |\n|---|--:|---|" + "--:|" * len(FORMATS))
    ratios = []
    for antialias in (False, True):
        for size in SIZES:
            results = [preprocessing(context, name, size, antialias) for name in FORMATS]
            ratios += [result.ratio("OpenCV") for result in results]
            print(f"| {size[1]}x{size[0]} | {size[2]} | {'yes' if antialias else 'no'} | {cells(results)} |")
    print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.2f}. Lowest: {min(ratios):.2f}.")

    rgba = make_frame("rgba", 1080, 1920)
    images = [np.ascontiguousarray(rgba[..., :channels]) for channels in (1, 3, 4)]
    rows = [
        partial(resizing, size=size, interpolation=interpolation)
        for interpolation in ("bilinear", "nearest")
        for size in ((360, 640), (480, 480), (540, 960))
    ] + [partial(cropping, side=112, scale=0.5), partial(cropping, side=256, scale=1)]
    print("\n| uint8, from 1920x1080 | 1 channel | 3 | 4 |\n|---|--:|--:|--:|")
    for row in rows:
        results = [row(context, image) for image in images]
        print(f"| {results[0].model} | {cells(results)} |")


if __name__ == "__main__":
    main()
