// ONNX's Fourier transforms, windows and mel filters.
#pragma once

#include "tenon/formats/onnx/lowering.hpp"
#include "tenon/graph/lower/fourier.hpp"

namespace tenon::detail::onnx {

/// Its axis was an attribute before opset 20.
TENON_SETUP Operand dft(const LayerUse& use) {
  const Operand x = use.input();
  const int axis = resolve_axis(use.version < 20  ? use.integer("axis", 1)
                                : use.optional(2) ? use.input_integer(2)
                                                  : -2,
                                x.rank());
  const bool inverse = use.flag("inverse"), one_sided = use.flag("onesided");
  const Index extent = x.shape()[axis], length = use.optional(1)        ? use.input_integer(1)
                                                 : inverse && one_sided ? 2 * (extent - 1)
                                                                        : extent;
  if (inverse && one_sided) return lower::inverse_of_one_side(use.b, x, axis, length);
  const Operand y = lower::fourier_transform(use.b, x, axis, length, inverse);
  return one_sided ? lower::one_side(y, axis) : y;
}

/// Exporters also give it a real signal without the last axis.
TENON_SETUP Operand stft(const LayerUse& use) {
  const Operand x =
      use.input().rank() == 2 ? use.input().viewed_as(with_axis(use.input().desc, 2)) : use.input_of_rank(0, 3);
  const Operand window = use.optional(2);
  WindowAxis frame{use.optional(3) ? use.input_integer(3)
                   : window        ? window.desc.elements()
                                   : x.shape()[1],
                   use.input_integer(1)};
  expect_at_least(1, "frame's length and step", {frame.size, frame.stride});
  TensorDesc desc =
      with_axis(narrowed(x.desc, 1, 0, frame.size), 1, frame.fit(x.shape()[1], Padding::Mode::given, false));
  desc.strides[1] = x.desc.strides[1] * frame.stride;
  Operand frames = x.viewed_as(desc);
  if (window) frames = multiply(use.b, frames, lower::along_axis("window", window, frames, 2));
  const Operand y = lower::fourier_transform(use.b, frames, 2, frame.size);
  return use.flag("onesided", true) ? lower::one_side(y, 2) : y;
}

/// Hann's, Hamming's and Blackman's windows are each a - b cos(t) + c cos(2t).
TENON_SETUP Operand cosine_window(const LayerUse& use) {
  const bool is_hamming = use.layer.type == "HammingWindow", is_blackman = use.layer.type == "BlackmanWindow";
  const double b = is_hamming ? 21.0 / 46 : 0.5, c = is_blackman ? 0.08 : 0, a = 1 - b - c;
  const Index size = use.input_integer(0), period = use.flag("periodic", true) ? size : size - 1;
  use.b.allowance().check(dense(DataType::float64, {size}));
  std::vector<double> values;
  for (Index i = 0; i < size; ++i) {
    const double t = lower::two_pi * static_cast<double>(i) / static_cast<double>(period);
    values.push_back(a - b * std::cos(t) + c * std::cos(2 * t));
  }
  return as_stated_type(use, "output_datatype", {size}, values);
}

/// Triangles between frequencies that are evenly spaced in mels, each rounded down to a bin of the spectrum.
TENON_SETUP Operand mel_weight_matrix(const LayerUse& use) {
  const Index bands = use.input_integer(0), length = use.input_integer(1), bins = length / 2 + 1;
  use.b.allowance().check(dense(DataType::float64, {bins, bands}));
  const auto mels = [&](std::size_t input) { return 2595 * std::log10(1 + use.input_real(input) / 700); };
  const double lowest = mels(3), step = (mels(4) - lowest) / static_cast<double>(bands + 2), rate = use.input_real(2);
  const auto bin_of = [&](Index edge) {
    const double hertz = 700 * (std::pow(10, (lowest + static_cast<double>(edge) * step) / 2595) - 1);
    const auto bin = narrow<Index>(std::floor(static_cast<double>(length + 1) * hertz / rate));
    if (bin < 0 || bin >= bins) fail("its edge at ", hertz, " Hz lies outside the spectrum");
    return bin;
  };
  std::vector<double> weights(to_size(bins * bands));
  for (Index band = 0; band < bands; ++band) {
    const Index start = bin_of(band), peak = bin_of(band + 1), end = bin_of(band + 2);
    const auto share = [](Index part, Index whole) { return static_cast<double>(part) / static_cast<double>(whole); };
    weights[to_size(peak * bands + band)] = 1;
    for (Index bin = start; bin < peak; ++bin) weights[to_size(bin * bands + band)] = share(bin - start, peak - start);
    for (Index bin = peak; bin < end; ++bin) weights[to_size(bin * bands + band)] = share(end - bin, end - peak);
  }
  return as_stated_type(use, "output_datatype", {bins, bands}, weights);
}

}  // namespace tenon::detail::onnx
