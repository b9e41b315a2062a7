"""Resizing, warping and the regions of frames against OpenCV, on random sizes, strides and types."""

import cv2
import numpy as np
import pytest
from array_bridge import BORDERS, TYPES, Refusal

CV_BORDERS = [cv2.BORDER_CONSTANT, cv2.BORDER_REPLICATE, cv2.BORDER_REFLECT_101, cv2.BORDER_WRAP, cv2.BORDER_REFLECT]
RGB, RGBA, GRAY, NV12, NV21, YUYV, I420, YV12 = 0, 2, 4, 5, 6, 7, 8, 9  # as in tenon::PixelFormat


def in_either_layout(operation, image, make):
    """For an operation on a batch, whose last argument says whether the channels are last."""
    if make.between(0, 1):
        return operation(make.scattered(image[None]), 1)[0]
    return operation(make.scattered(image.transpose(2, 0, 1)[None]), 0)[0].transpose(1, 2, 0)


def by_channel(operation, image):
    return np.stack([operation(np.ascontiguousarray(image[..., c])) for c in range(image.shape[2])], -1)


def bilinear(image, matrix, size, border, fill):
    """cv2.warpAffine in double. OpenCV's own rounds each position to a 32nd of a pixel."""
    back = np.linalg.inv(np.vstack([matrix, [0, 0, 1]]))
    x, y, _ = np.tensordot(back, [*np.indices(size)[::-1], np.ones(size)], 1)
    margin = int(max(np.abs(x).max(), np.abs(y).max())) + 2
    extra = {"constant_values": fill} if border == 0 else {}
    padded = np.pad(image.astype(float), [(margin, margin)] * 2 + [(0, 0)], BORDERS[border], **extra)
    left, top = np.floor(x).astype(int), np.floor(y).astype(int)
    weights = [(1 - (y - top), y - top), (1 - (x - left), x - left)]
    taps = [
        (weights[0][i] * weights[1][j])[..., None] * padded[margin + top + i, margin + left + j]
        for i in (0, 1)
        for j in (0, 1)
    ]
    return sum(taps)


def any_transform(make, source, size):
    turn = cv2.getRotationMatrix2D(
        (source[1] / 2, source[0] / 2), make.random.uniform(-180, 180), make.random.uniform(0.7, 2)
    )
    shift = [[0, 0, (size[1] - source[1]) / 2], [0, 0, (size[0] - source[0]) / 2]]
    return turn + shift + make.random.uniform(-0.02, 0.02, (2, 3))


def any_image(make, dtype):
    size = make.between(1, 40), make.among([make.between(1, 9), make.between(60, 200)])
    return make.array((*size, make.between(1, 5)), dtype, 0, 127 if dtype == np.int8 else 255)


def image_types(t):
    return [one for one in t.types() if not t.is_gpu or one.kind == "f" or one.itemsize < 4] + [np.dtype("u1")] * (
        3 if t.is_gpu else 30
    )


def rounding_of(dtype):
    return 0.5 if dtype.kind != "f" else 0.0625 * (dtype == np.float16)


def test_resize(t, make):
    for dtype in image_types(t):
        image = any_image(make, dtype)
        size = make.between(1, 50), make.among([make.between(1, 200), max(image.shape[1] // make.between(2, 3), 1)])
        wanted = by_channel(lambda plane, size=size: cv2.resize(plane.astype(float), size[::-1]), image)
        got = in_either_layout(lambda x, last, size=size: t.resize(x, *size, 1, 0, last), image, make)
        assert got.dtype == dtype
        np.testing.assert_allclose(got, wanted, rtol=0, atol=rounding_of(dtype) + 0.01)

        rows, columns = (np.arange(new) * old // new for new, old in zip(size, image.shape, strict=False))
        got = in_either_layout(lambda x, last, size=size: t.resize(x, *size, 0, 4, last), image, make)
        np.testing.assert_array_equal(got, image[rows][:, columns])


def test_bytes_are_resized_as_by_opencv(t, make):
    for channels in (1, 2, 4, 3):
        image = np.ascontiguousarray(make.array((54, 384, channels), "u1"))
        for size in [(27, 192), (18, 128), (40, 300), (70, 500)]:
            got, wanted = t.resize(image[None], *size, 1, 0, 1)[0], cv2.resize(image, size[::-1])
            assert np.abs(got.astype(int) - wanted.reshape(got.shape)).max() <= (size[0] > 27 or channels == 2)
        # In halving, OpenCV sends ties up as Tenon does, except with two channels.
        sums = image.astype(int).reshape(27, 2, 192, 2, channels).sum((1, 3))
        np.testing.assert_array_equal(t.resize(image[None], 27, 192, 1, 0, 1)[0], (sums + 2) // 4)
    np.testing.assert_array_equal(
        t.resize(image[None], 18, 128, 0, 4, 1)[0], cv2.resize(image, (128, 18), interpolation=0)
    )


def test_warp_affine(t, make):
    for dtype in image_types(t):
        image, size = any_image(make, dtype), (make.between(1, 30), make.between(1, 150))
        matrix, border = any_transform(make, image.shape, size), make.between(0, 4)
        numbers = *size, *matrix.ravel(), 1, border, 99
        got = in_either_layout(lambda x, last, numbers=numbers: t.warp_affine(x, *numbers, last), image, make)
        assert got.dtype == dtype
        np.testing.assert_allclose(
            got, bilinear(image, matrix, size, border, 99), rtol=0, atol=rounding_of(dtype) + 0.02
        )


@pytest.mark.parametrize("border", range(5), ids=BORDERS)
def test_warp_affine_has_the_conventions_of_opencv(t, make, border):
    image = cv2.resize(np.ascontiguousarray(make.array((6, 8, 3), "u1")), (96, 64))
    matrix = any_transform(make, image.shape, (80, 90))
    for interpolation in (0, 1):
        wanted = cv2.warpAffine(image, matrix, (90, 80), None, interpolation, CV_BORDERS[border], (99, 99, 99))
        errors = np.abs(
            t.warp_affine(image[None], 80, 90, *matrix.ravel(), interpolation, border, 99, 1)[0].astype(int) - wanted
        )
        # OpenCV's positions are off by up to a 64th of a pixel: enough for another pixel, or a few levels at an edge.
        assert np.mean(errors > 0) < 0.01 if interpolation == 0 else errors.max() <= 6 and errors.mean() < 0.3


def test_a_transform_that_cannot_be_used_is_refused(t):
    image = np.zeros((1, 4, 4, 3), "u1")
    for numbers, cause in [
        ((1, 2, 0, 2, 4, 0, 1, 0, 0), "no inverse"),
        ((1, 0, np.inf, 0, 1, 0, 1, 0, 0), "no inverse"),
        ((1, 0, 0, 0, 1, 0, 2, 0, 0), "bicubic"),
        ((1, 0, 0, 0, 1, 0, 1, 0, 300), "300 does not fit uint8"),
    ]:
        with pytest.raises(Refusal, match=cause):
            t.warp_affine(image, 4, 4, *numbers, 1)
    assert (t.warp_affine(image, 4, 4, 1e-30, 0, 1e9, 0, 1e30, 0, 1, 0, 7, 1) == 7).all()


def frame_of(make, code, height, width):
    """Its bytes, and its colours in RGB. They lie well inside RGB, where converting and resizing commute."""
    if code in (RGB, RGBA, GRAY):
        pixels = np.ascontiguousarray(make.array((height, width, {RGB: 3, RGBA: 4, GRAY: 1}[code]), "u1"))
        return pixels.ravel(), np.broadcast_to(pixels[..., :3], (height, width, 3)).astype(float)
    y = make.array((height, width), "u1", 90, 170)
    u, v = (make.array((height if code == YUYV else (height + 1) // 2, (width + 1) // 2), "u1", 105, 150) for _ in "uv")
    if code == YUYV:
        even = np.pad(y, [(0, 0), (0, width % 2)])
        planes = [np.stack([even[:, ::2], u, even[:, 1::2], v], -1)]
    else:
        planes = [y, *{NV12: [np.stack([u, v], -1)], NV21: [np.stack([v, u], -1)], I420: [u, v], YV12: [v, u]}[code]]
    u, v = (c.repeat(1 if code == YUYV else 2, 0).repeat(2, 1)[:height, :width] - 128.0 for c in (u, v))
    luma = (y - 16.0) * 255 / 219
    colours = np.stack([luma + 1.596027 * v, luma - 0.391762 * u - 0.812968 * v, luma + 2.017232 * u], -1)
    return np.concatenate([plane.ravel() for plane in planes]), colours


def preprocess(t, frame, code, source, size, region, fit=0, antialias=False, border=0, dtype="f4", steps=(1, 0)):
    return t.preprocess(
        frame,
        *source,
        code,
        0,
        *size,
        fit,
        antialias,
        1,
        border,
        99,
        TYPES.index(np.dtype(dtype)),
        *steps,
        list(region),
    )[0]


def frames(t, make):
    for code in [RGB, RGBA, GRAY, NV12, NV21, YUYV, I420, YV12] * (1 if t.is_gpu else 4):
        source = make.between(1, 50), make.among([make.between(1, 9), make.between(40, 150)])
        yield code, source, *frame_of(make, code, *source), (make.between(1, 30), make.between(1, 140))


def test_the_colours_of_three_planes_are_those_of_opencv(t, make):
    for code, conversion in ((I420, cv2.COLOR_YUV2RGB_I420), (YV12, cv2.COLOR_YUV2RGB_YV12)):
        frame, _ = frame_of(make, code, 24, 40)
        got = preprocess(t, frame, code, (24, 40), (24, 40), [])
        np.testing.assert_allclose(got, cv2.cvtColor(frame.reshape(36, 40), conversion), rtol=0, atol=1)


def test_a_transform_of_any_frame(t, make):
    for code, source, frame, colours, size in frames(t, make):
        matrix, border = any_transform(make, source, size), make.between(0, 4)
        wanted = bilinear(colours, matrix, size, border, 99)
        arguments = t, frame, code, source, size, matrix.ravel()
        np.testing.assert_allclose(preprocess(*arguments, border=border), wanted, rtol=0, atol=0.03)
        dtype, zero = make.among([("u1", 20), ("i1", -100)])
        steps = preprocess(*arguments, border=border, dtype=dtype, steps=(0.7, zero))
        assert steps.dtype == dtype
        np.testing.assert_allclose(steps, np.minimum(wanted / 0.7 + zero, np.iinfo(dtype).max), rtol=0, atol=0.55)


def test_a_region_may_cross_the_edge(t, make):
    for code, source, frame, colours, size in frames(t, make):
        top, left, height, width = (
            *(make.between(-30, extent + 2) for extent in source),
            make.between(1, 90),
            make.between(1, 200),
        )
        border, fit, antialias = make.between(0, 4), make.between(0, 2), make.between(0, 1)
        extra = {"constant_values": 99} if border == 0 else {}
        padded = np.pad(colours, [(30, 100), (30, 210), (0, 0)], BORDERS[border], **extra)
        part = padded[30 + top :, 30 + left :][:height, :width]
        got = preprocess(t, frame, code, source, size, (top, left, height, width), border=border)
        np.testing.assert_allclose(got, cv2.resize(part, size[::-1]), rtol=0, atol=0.01)
        if code in (RGB, RGBA, GRAY):
            got = preprocess(t, frame, code, source, size, (top, left, height, width), fit, antialias, border)
            wanted = preprocess(t, part.astype("u1").ravel(), RGB, (height, width), size, [], fit, antialias)
            np.testing.assert_allclose(got, wanted, rtol=0, atol=0.01)


def test_a_rotated_region_comes_out_upright(t, make):
    frame, colours = frame_of(make, RGB, 60, 80)
    part = colours[10:46, 20:68]
    for turns in range(4):
        wanted = np.rot90(part, turns)
        region = 44, 28, *wanted.shape[:2], turns * np.pi / 2
        np.testing.assert_allclose(
            preprocess(t, frame, RGB, (60, 80), wanted.shape[:2], region), wanted, rtol=0, atol=0.01
        )
        thirds = wanted.shape[0] // 3, wanted.shape[1] // 3
        averaged = cv2.resize(wanted, thirds[::-1], interpolation=cv2.INTER_AREA)
        np.testing.assert_allclose(
            preprocess(t, frame, RGB, (60, 80), thirds, region, antialias=True), averaged, rtol=0, atol=0.01
        )
    boxed = np.pad(part, [(6, 6), (0, 0), (0, 0)], constant_values=99)
    for fit, side, wanted in ((1, 36, part[:, 6:42]), (2, 48, boxed)):
        np.testing.assert_allclose(
            preprocess(t, frame, RGB, (60, 80), (side, side), (44, 28, 36, 48, 0), fit), wanted, rtol=0, atol=0.01
        )
