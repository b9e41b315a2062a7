"""The everyday operations against NumPy, on random shapes, strides and types."""

import itertools
import json
import zipfile

import numpy as np
import pytest
import safetensors.numpy
from array_bridge import BORDERS, TYPES, Refusal, Tenon, assert_same, load

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, about the overflows that are tested
SPECIAL = [0.0, -0.0, 1, -1, 0.5, 1.5, 2.5, -2.5, np.inf, -np.inf, np.nan]


def cases(t, kinds="fiu", rounds=4):
    return t.types(kinds) * (1 if t.is_gpu else rounds)


def quotient(a, b):
    if a.dtype.kind == "f":
        return a / b
    exact = np.frompyfunc(lambda x, y: 0 if y == 0 else abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1), 2, 1)
    return np.array(np.array(exact(a.astype(object), b.astype(object)), object) % 2**64, np.uint64).astype(a.dtype)


def test_arithmetic(t, make):
    for dtype in cases(t):
        shape = make.shape()
        a, b = make.array(shape, dtype), make.array(make.broadcastable(shape), dtype)
        a, b = (a, b) if make.between(0, 1) else (b, a)
        for name in ("add", "subtract", "multiply", "minimum", "maximum"):
            assert_same(getattr(t, name)(a, b), getattr(np, name)(a, b), t.is_gpu)
        small = make.array(b.shape, dtype, -2, 3)
        for divisor in (b, small):
            assert_same(t.divide(a, divisor), quotient(a, divisor), 3 * t.is_gpu)
        assert_same(t.expression(a, b), 3 - (a * dtype.type(2) - b * b), 16 * t.is_gpu)
        assert_same(t.square(a), a * a, 16 * t.is_gpu)
        assert_same(t.abs(a), np.abs(a))
        assert_same(t.negate(a), -a)
        assert_same(t.clip(a, 1, 3), np.clip(a, 1, 3))


def test_comparisons_and_masks(t, make):
    for dtype in cases(t):
        shape = make.shape()
        a, b = (make.array(one, dtype, -2, 2) for one in (shape, make.broadcastable(shape)))
        if dtype.kind == "f":
            a, b = (make.scattered(np.array(make.random.choice(SPECIAL, x.shape), dtype)) for x in (a, b))
        for name in [
            "equal",
            "not_equal",
            "less",
            "less_equal",
            "greater",
            "greater_equal",
            "logical_and",
            "logical_or",
            "logical_xor",
        ]:
            assert_same(getattr(t, name)(a, b), getattr(np, name)(a, b))
        assert_same(t.logical_not(a), np.logical_not(a))
        assert_same(t.flatnonzero(a), np.flatnonzero(a))
        mask = make.array(make.broadcastable(shape), make.among(["u1", "f4"]), 0, 1) * make.between(1, 200)
        assert_same(t.where(np.array(mask), a, b), np.where(mask, a, b))
        axes = make.axes(len(shape))
        assert_same(t.any(a, axes, True), np.any(a, tuple(axes) or None, keepdims=True))
        assert_same(t.all(a, axes, False), np.all(a, tuple(axes) or None))


def converted(x, dtype):
    if x.dtype.kind != "f" or dtype.kind == "f":
        return (x.astype("f4") if dtype == np.float16 else x).astype(dtype)
    limits = np.iinfo(dtype)
    whole = [0 if v != v else int(min(max(v, limits.min), limits.max)) for v in x.ravel().tolist()]
    return np.array(whole, dtype).reshape(x.shape)


def test_conversions(t, make):
    for source, target in itertools.product(t.types(), repeat=2):
        x = make.array((3, 70), source)
        if source.kind == "f":
            x[0] = x[0] * 2.0 ** np.arange(70)
            x[1] = x[1] * 2.0 ** -np.arange(70)
            x[2, 20 : 20 + len(SPECIAL)] = SPECIAL
        assert_same(t.cast(x, TYPES.index(target)), converted(x, target))


def test_every_half_is_converted_exactly(t):
    halves = np.arange(1 << 16, dtype="u2").view("f2")
    floats = halves.astype("f4")
    assert_same(t.cast(halves, 0), floats)
    ties = (floats[:-1] + floats[1:]) / 2
    for x in (floats, ties, np.nextafter(ties, np.float32(0)), np.nextafter(ties, np.float32(np.inf))):
        assert_same(t.cast(x, 2), x.astype("f2"))


def test_rounding_and_trigonometry(t, make):
    for dtype in cases(t, "f"):
        shape = make.shape()
        x, y, unit = (
            make.array(shape, dtype),
            make.array(make.broadcastable(shape), dtype),
            make.array(shape, dtype, -1, 1),
        )
        assert_same(t.round(x), np.round(x))
        for name, exact, given in [
            *((name, getattr(np, name), [x]) for name in ("sin", "cos", "tan")),
            ("atan", np.arctan, [x]),
            ("asin", np.arcsin, [unit]),
            ("acos", np.arccos, [unit]),
            ("atan2", np.arctan2, [y, x]),
        ]:
            assert_same(getattr(t, name)(*given), exact(*(v.astype(float) for v in given)).astype(dtype), 6)
    special = np.float32(SPECIAL)
    assert_same(t.round(special), np.round(special))
    assert_same(t.asin(special), np.arcsin(special), 4)
    assert_same(t.acos(special), np.arccos(special), 4)
    assert_same(t.atan2(special[:, None], special), np.arctan2(special[:, None], special), 4)


def test_statistics(t, make):
    for dtype in cases(t):
        x = make.array(make.shape(least=1), dtype, -3, 3)
        axis, axes, keep = make.axis(x.ndim), make.axes(x.ndim), make.between(0, 1)
        over, real = tuple(axes) or None, dtype if dtype.kind == "f" else np.float32
        wide, total = x.astype(float), dtype if dtype.kind == "f" else np.int64
        assert_same(t.argmin(x, [axis], keep), np.argmin(x, axis, keepdims=keep))
        assert_same(t.argmin(x, [], False), np.argmin(x))
        assert_same(t.norm(x, axes, keep), np.sqrt(np.sum(wide * wide, over, keepdims=keep)).astype(real), 16)
        assert_same(t.stddev(x, axes, keep), np.std(wide, over, keepdims=keep).astype(real), 16)
        assert_same(t.var(x, 1, axes), np.var(wide, over, ddof=1).astype(real), 16)
        along = make.among([axis, None])
        scale = np.abs(wide).sum(along).max()
        assert_same(t.cumsum(x, along), np.cumsum(wide, along).astype(total), scale)
        factors = make.array(x.shape, dtype, 0.95, 1.05) if dtype.kind == "f" else x
        product = np.prod(factors, over, float if dtype.kind == "f" else total, keepdims=keep)
        assert_same(t.prod(factors, axes, keep), product.astype(total), x.size)
    assert_same(t.argmin(np.uint16([3, 0, 65535]), [], False), np.int64(1))
    assert_same(t.argmin(np.float32([3, np.nan, -1]), [], False), np.int64(1))


def test_sorting(t, make):
    for dtype in cases(t):
        x = make.array(make.shape(least=1), dtype, -9, 9)
        axis = make.axis(x.ndim)
        if t.is_gpu and dtype.kind != "f" and dtype.itemsize > 2:
            with pytest.raises(Refusal, match=f"no top-k of {dtype}"):
                t.sort(x, axis, False)
            continue
        for descending in (False, True):
            order = np.argsort(-x.astype(float) if descending else x, axis, kind="stable")
            count = make.between(1, x.shape[axis])
            best = np.take(order, range(count), axis)
            for (values, indices), wanted in (
                (t.sort(x, axis, descending), order),
                (t.top_k(x, [count, axis, descending]), best),
            ):
                assert_same(indices, wanted)
                assert_same(values, np.take_along_axis(x, wanted, axis))
    assert_same(t.sort(np.float32(SPECIAL), 0, False)[0], np.sort(np.float32(SPECIAL)))


def test_layer_norm_and_allclose(t, make):
    for dtype in cases(t, "f"):
        x = make.array(make.shape(least=1), dtype)
        axes = make.between(1, x.ndim)
        scale, shift = (make.array(x.shape[-axes:], dtype) for _ in range(2))
        over, wide = tuple(range(-axes, 0)), x.astype(float)
        plain = (wide - wide.mean(over, keepdims=True)) / np.sqrt(wide.var(over, keepdims=True) + 1e-5)
        none = np.zeros(0, dtype)
        assert_same(t.layer_norm(x, scale, shift, axes), (plain * scale + shift).astype(dtype), 200)
        assert_same(t.layer_norm(x, none, none, axes), plain.astype(dtype), 50)
    for a, b in itertools.product([1, 1.05, 1.2, 0.005, 0, np.inf, np.nan], repeat=2):
        x, y = np.float32([2, a]), np.float32([[2, b]] * 2)
        assert t.allclose(x, y, 0.1, 0.01) == np.allclose(x, y, 0.1, 0.01), (a, b)


def test_linear_systems(t, make):
    for dtype in [one for one in cases(t, "f") if one.itemsize > 2]:
        n, batch = make.between(1, 8), make.shape(most=2)[:1]
        a = make.scattered(
            (make.array((*batch, n, n), dtype) + 20 * np.eye(n)[make.random.permutation(n)]).astype(dtype)
        )
        assert_same(t.inverse(a), np.linalg.inv(a.astype(float)).astype(dtype), 16)
        for b in (make.array((n,), dtype), make.array((*make.broadcastable(batch), n, 3), dtype)):
            assert_same(t.solve(a, b), np.linalg.solve(a.astype(float), b).astype(dtype), 16)
    badly_scaled = np.float32([[1e-20, 2e-20], [3e10, 4e10]])
    assert_same(t.solve(badly_scaled, badly_scaled[:, 1]), np.float32([0, 1]), 4)
    for singular in (np.arange(1, 10, dtype="f4").reshape(3, 3), np.zeros((2, 2), "f4")):
        with pytest.raises(Refusal, match="inverse: the matrix is singular"):
            t.inverse(singular)
    with pytest.raises(Refusal, match="square"):
        t.inverse(np.ones((2, 3), "f4"))


def test_joining_and_repeating(t, make):
    for dtype in cases(t):
        x = make.array(make.shape(least=1), dtype)
        axis = make.axis(x.ndim)
        parts = [x, *(make.array(np.take(x, [0] * count, axis).shape, dtype) for count in (2, 0, 1))]
        assert_same(t.concatenate(*parts, axis), np.concatenate(parts, axis))
        alike, new_axis = [x, make.array(x.shape, dtype)][: make.between(1, 2)], make.axis(x.ndim + 1)
        assert_same(t.stack(*alike, new_axis), np.stack(alike, new_axis))
        repeats = [make.between(1, 3) for _ in range(make.between(1, 4))]
        assert_same(t.tile(x, repeats), np.tile(x, repeats))
        before, after = ([make.between(0, 4) for _ in x.shape] for _ in range(2))
        widths = list(zip(before, after, strict=True))
        border = make.between(1, 4)
        assert_same(t.pad(x, before, after, 0, 7), np.pad(x, widths, constant_values=7))
        assert_same(t.pad(x, before, after, border, 0), np.pad(x, widths, BORDERS[border]))
        positions = make.array(make.shape(most=2), make.among(["i4", "i8"]), -x.shape[axis], x.shape[axis] - 1 or -1)
        assert_same(t.gather(x, positions, axis), np.take(x, positions, axis))
    with pytest.raises(Refusal, match="index 3 is outside axis 0"):
        t.gather(np.zeros(3, "f4"), np.int64([0, 3]), 0)
    with pytest.raises(Refusal, match="flatnonzero"):
        t.gather(np.zeros(3, "f4"), np.uint8([0, 1, 1]), 0)


def test_views(t, make):
    for _ in range(30):
        x = make.array(make.shape(least=1))
        axis, axes = make.axis(x.ndim), make.axes(x.ndim)
        assert_same(t.flip(x, axes), np.flip(x, axes or None))
        assert_same(t.squeeze(x, []), np.squeeze(x))
        assert_same(t.unsqueeze(x, axis), np.expand_dims(x, axis))
        assert_same(t.broadcast_to(x, [2, *x.shape]), np.broadcast_to(x, (2, *x.shape)))
        extent, step = x.shape[axis], make.among([1, 2, 3, -1, -2])
        cuts = sorted(make.between(0, extent) for _ in range(2))
        for got, wanted in zip(t.split(x, cuts, axis), np.split(x, cuts, axis), strict=True):
            assert_same(got, wanted)
        ends = sorted((make.between(0, extent - 1) for _ in range(2)), reverse=step < 0)
        begin, end = (make.among([at, at - extent, None]) for at in ends)
        assert_same(t.slice(x, axis, begin, end, step), np.take(x, np.arange(extent)[begin:end:step], axis))


def windows(x, kernel, stride, padding, dilation, value):
    """As [N, C, positions..., taps...]."""
    axes = len(kernel)
    padded = np.pad(
        x.astype(float), [(0, 0)] * 2 + list(zip(padding[:axes], padding[axes:], strict=True)), constant_values=value
    )
    spans = [(size - 1) * gap + 1 for size, gap in zip(kernel, dilation, strict=True)]
    every = np.lib.stride_tricks.sliding_window_view(padded, spans, tuple(range(2, 2 + axes)))
    return every[(..., *(slice(None, None, step) for step in [*stride, *dilation]))]


@pytest.mark.parametrize("axes", [1, 3])
def test_convolution_and_pooling(t, make, axes):
    for _ in range(2 if t.is_gpu else 8):
        kernel, stride, dilation = ([make.between(1, most) for _ in range(axes)] for most in (3, 2, 2))
        padding, groups = [make.between(0, size - 1) for size in kernel * 2], make.between(1, 2)
        x = make.array((2, 3 * groups, *(make.between(5, 9) for _ in kernel)))
        weights, bias = make.array((2 * groups, 3, *kernel)), make.array((2 * groups,))
        places, taps = "xyz"[:axes], "uvw"[:axes]
        pairs = zip(
            np.split(windows(x, kernel, stride, padding, dilation, 0), groups, 1),
            np.split(weights, groups),
            strict=True,
        )
        sums = np.concatenate([np.einsum(f"nc{places}{taps},oc{taps}->no{places}", *pair) for pair in pairs], 1)
        wanted = (sums + bias.reshape(-1, *[1] * axes)).astype("f4")
        assert_same(t.conv(x, weights, bias, stride, padding, dilation, groups), wanted, 1000)

        every, over = windows(x, kernel, stride, padding, [1] * axes, np.nan), tuple(range(-axes, 0))
        assert_same(t.max_pool(x, kernel, stride, padding, False), np.nanmax(every, over).astype("f4"))
        assert_same(t.average_pool(x, kernel, stride, padding, False), np.nanmean(every, over).astype("f4"), 8)
        assert_same(t.average_pool(x, kernel, stride, padding, True), np.nan_to_num(every).mean(over).astype("f4"), 8)


def test_empty_tensors():
    t, x = Tenon("cpu"), np.zeros((2, 0, 3), "f4")
    assert_same(t.concatenate(x, x, 0), np.concatenate([x, x]))
    assert_same(t.pad(x, [1], [1], 0, 5), np.pad(x, 1, constant_values=5))
    assert_same(t.tile(x, [2]), np.tile(x, 2))
    assert_same(t.gather(np.ones((4, 2), "f4"), np.zeros(0, "i8"), 0), np.zeros((0, 2), "f4"))
    assert_same(t.less(x, x), x < x)
    assert_same(t.sort(x, 1, False)[0], x)
    for name in ("prod", "any", "all"):
        assert_same(getattr(t, name)(x, [1], False), getattr(np, name)(x, 1))
    assert_same(t.cumsum(x, 1), x)
    assert t.allclose(x, x, 0, 0)


def test_making(make):
    t = Tenon("cpu")
    for _ in range(50):
        start, stop, step = make.between(-20, 20), make.between(-20, 20), make.among([1, 3, -1, -4])
        assert_same(t.whole_arange(start, stop, step), np.arange(start, stop, step))
        assert_same(t.arange(start / 7, stop / 3, step / 10), np.arange(start / 7, stop / 3, step / 10), 1000)
        count, with_stop = make.between(0, 9), make.between(0, 1)
        assert_same(t.linspace(start, stop, count, with_stop), np.linspace(start, stop, count, with_stop), 32)
        assert_same(t.eye(count, 4, step), np.eye(count, 4, step, "f4"))


@pytest.fixture
def weights(make):
    return {f"layer.{i}/é": make.array(make.shape(), dtype) for i, dtype in enumerate(TYPES)} | {
        "none": np.zeros((0, 2))
    }


def assert_loads(path, arrays):
    loaded = load(path)
    assert loaded.keys() == arrays.keys()
    for name, array in arrays.items():
        assert_same(loaded[name], array.astype(array.dtype.newbyteorder("=")))


def assert_damage_is_harmless(path, make):
    """Gives what each damaged copy loads as, if it loads."""
    whole = path.read_bytes()
    for _ in range(200):
        at = make.between(0, len(whole) - 1)
        path.write_bytes(whole[:at] + make.among([b"", bytes([whole[at] ^ make.between(1, 255)]) + whole[at + 1 :]]))
        try:
            yield load(path)
        except Refusal as refusal:
            assert path.name in str(refusal)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz(tmp_path, make, weights, save, monkeypatch):
    path = tmp_path / "weights.npz"
    weights |= {"mask": np.array([True, False]), "swapped": np.asfortranarray(np.eye(2, 3, dtype=">f4"))}
    save(path, **weights)
    assert_loads(path, weights)
    for loaded in assert_damage_is_harmless(path, make):
        assert all(np.array_equal(array, weights[name]) for name, array in loaded.items() if name in weights)
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 100)  # as for files of over 2 GB
    save(path, **weights)
    assert_loads(path, weights)
    save(path, text=np.array(["a"]))
    with pytest.raises(Refusal, match="array 'text': its element type"):
        load(path)


def test_safetensors(tmp_path, make, weights):
    path = tmp_path / "weights.safetensors"
    weights = {name: np.array(array, order="C") for name, array in weights.items()} | {"mask": np.array([True])}
    safetensors.numpy.save_file(weights, path, {"format": "pt", "note": 'a "}" in it'})
    assert_loads(path, weights)
    assert len(list(assert_damage_is_harmless(path, make))) < 200

    def write(tensors, data):
        header = json.dumps(tensors).encode()
        path.write_bytes(len(header).to_bytes(8, "little") + header + data)

    entry = {"dtype": "BF16", "shape": [2], "data_offsets": [0, 4]}
    write({"é": entry}, bytes([0x80, 0x3F, 0x20, 0xC0]))
    assert_loads(path, {"é": np.float32([1, -2.5])})
    for tensors, cause in [
        ({"a": entry, "b": entry}, "overlaps"),
        ({"a": entry | {"shape": [3]}}, "do not hold"),
        ({"a": entry | {"data_offsets": [4, 8]}}, "cut off"),
        ({"a": entry | {"dtype": "F8_E4M3"}}, "no element type F8_E4M3"),
    ]:
        write(tensors, bytes(4))
        with pytest.raises(Refusal, match=cause):
            load(path)
