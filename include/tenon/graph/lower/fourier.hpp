// The discrete Fourier transform, by Stockham's mixed-radix algorithm, which needs no reordering of its results.
//
// A complex tensor has a last axis of 2: the real part and the imaginary one.
#pragma once

#include "tenon/graph/lower/host_loops.hpp"

namespace tenon::detail::lower {

constexpr double two_pi = 6.283185307179586476925;

/// std::complex costs a second to include, and multiplies through a library call.
struct Complex {
  double real, imaginary;

  Complex operator+(Complex other) const { return {real + other.real, imaginary + other.imaginary}; }
  Complex operator-(Complex other) const { return {real - other.real, imaginary - other.imaginary}; }
  Complex operator*(Complex other) const {
    return {real * other.real - imaginary * other.imaginary, real * other.imaginary + imaginary * other.real};
  }
};

/// Splits each of `stride` interleaved transforms into `radix` shorter ones. `roots` has all those of unity, for
/// `length`.
TENON_LAZY void fourier_pass(const Complex* from, Complex* to, const Complex* roots, Index length, Index stride,
                             Index radix) {
  const Index part = length / radix;
  for (Index j = 0; j < part; j += stride) {
    for (Index q = 0; radix == 2 && q < stride; ++q) {
      const Complex a = from[j + q], b = from[j + q + part];
      to[2 * j + q] = a + b;
      to[2 * j + stride + q] = (a - b) * roots[j];
    }
    for (Index k = 0; radix > 2 && k < radix; ++k) {
      for (Index q = 0; q < stride; ++q) {
        Complex sum = from[j + q];
        for (Index r = 1; r < radix; ++r) sum = sum + from[j + q + r * part] * roots[r * k % radix * part];
        to[radix * j + k * stride + q] = sum * roots[j * k];
      }
    }
  }
}

/// Of each row. The passes go back and forth between the output and the scratch.
TENON_LAZY void transform_rows(const HostTensors& tensors) {
  const Index length = tensors.shape(1)[0];
  for (Index row = 0, end = tensors.output_shape().elements() / 2; row < end; row += length) {
    const Complex* from = tensors.input<Complex>(0) + row;
    Complex* const result = tensors.output<Complex>() + row;
    for (Index stride = 1, radix = 2; stride < length; stride *= radix) {
      while (length / stride % radix != 0) ++radix;
      Complex* const to = from == result ? tensors.scratch<Complex>() : result;
      fourier_pass(from, to, tensors.input<Complex>(1), length, stride, radix);
      from = to;
    }
    if (from != result) std::copy_n(from, length, result);
  }
}

/// Cuts an axis to `length`, or fills it up with zeros.
TENON_SETUP Operand with_length(Builder& b, const Operand& x, int axis, Index length) {
  const Shape none = repeated(0, x.rank());
  return pad(b, x, none, spliced(none, axis, 1, {length - x.shape()[axis]}), Border::constant, b.scalar(x.type(), 0));
}

/// Along an axis, which gets this length first. A last axis of 1 makes x real. The result is complex.
TENON_SETUP Operand fourier_transform(Builder& b, const Operand& x, int axis, Index length, bool inverse = false) {
  const int last = x.rank() - 1;
  expect_floating("a Fourier transform", x.desc);
  if (axis >= last || x.shape()[last] < 1 || x.shape()[last] > 2)
    fail("it cannot transform axis ", axis, " of ", x.shape(),
         ": the last axis must hold the 1 or 2 parts of each number");
  expect_at_least(1, "length", length);
  b.allowance().check(dense(DataType::float64, {length, 2}));
  std::vector<double> roots;
  for (Index k = 0; k < length; ++k) {
    const double angle = (inverse ? two_pi : -two_pi) * static_cast<double>(k) / static_cast<double>(length);
    roots.insert(roots.end(), {std::cos(angle), std::sin(angle)});
  }
  Axes order = all_axes(x.rank());
  std::swap(order[axis], order[last - 1]);
  const Operand padded = with_length(b, with_length(b, x, axis, length), last, 2);
  const Operand rows = as_dense(b, permute(padded, order), DataType::float64);
  const auto loop = [](const HostTensors& tensors) { transform_rows(tensors); };
  Operand y = on_host(b, {"FFT", loop, length * Index{sizeof(Complex)}}, {rows, b.constant({length, 2}, roots.data())},
                      rows.type(), rows.shape());
  if (inverse) y = binary(b, Binary::divide, y, static_cast<double>(length));
  return b.cast(permute(y, order), x.type());
}

/// The frequencies of a real signal that the rest are the conjugates of.
TENON_SETUP Operand one_side(const Operand& spectrum, int axis) {
  return slice(spectrum, axis, 0, spectrum.shape()[axis] / 2 + 1);
}

/// The real signal of `length` that has this one side.
TENON_SETUP Operand inverse_of_one_side(Builder& b, const Operand& side, int axis, Index length) {
  expect_at_least(1, "length", length);
  const Operand front = with_length(b, side, axis, length / 2 + 1);
  const double signs[] = {1, -1};
  const Operand back = binary(b, Binary::multiply, slice(front, axis, (length - 1) / 2, 0, -1),
                              b.cast(b.constant({2}, signs), side.type()));
  return slice(fourier_transform(b, concat(b, {front, back}, axis), axis, length, /*inverse=*/true), side.rank() - 1, 0,
               1);
}

}  // namespace tenon::detail::lower
