// Reads one line of handwritten digits from a picture. The digits must not touch each other.
#include <cmath>
#include <iostream>
#include <tenon/tenon.hpp>
#include <vector>

#include "load_picture.hpp"

namespace {

using tenon::Index;
using tenon::Tensor;
using Picture = tenon::TensorView<const float>;  // [height, width]

// As in MNIST, a digit fits a box of 20 pixels, with its centre of mass in the middle of 28.
constexpr Index box = 20, side = 28;

/// 1 for ink and 0 for paper, whichever is the darker.
Tensor<float> ink_of(const Tensor<float>& gray) {
  const float paper = tenon::mean(gray).item(), darkest = tenon::reduce_min(gray).item(),
              lightest = tenon::reduce_max(gray).item();
  if (lightest - darkest < 0.1F) throw std::runtime_error("the picture is blank");
  const float ink = paper - darkest > lightest - paper ? darkest : lightest;
  return tenon::activate((gray - paper) / (ink - paper) * 1.6F - 0.4F, tenon::Activation::clamp(0, 1));
}

struct Span {
  Index begin, end;
};

/// The stretches of rows (axis 0) or columns (axis 1) that hold ink.
std::vector<Span> inked(const Picture& picture, int axis) {
  const Tensor<float> strongest = tenon::reduce_max(picture, 1 - axis);
  std::vector<Span> spans;
  for (Index i = 0; i < picture.shape()[axis]; ++i) {
    if (strongest[i] < 0.4F) continue;
    if (spans.empty() || spans.back().end != i) spans.push_back({i, i});
    spans.back().end = i + 1;
  }
  return spans;
}

/// Where a digit must start along an axis for its centre of mass to be in the middle.
Index centred_start(const Picture& digit, int axis) {
  const Tensor<float> mass = tenon::sum(digit, 1 - axis);
  float moment = 0;
  for (std::size_t i = 0; i < mass.size(); ++i) moment += static_cast<float>(i) * mass[i];
  return std::clamp<Index>(side / 2 - std::lround(moment / tenon::sum(mass).item()), 0, side - digit.shape()[axis]);
}

void place(const tenon::Context& cpu, const Picture& digit, const tenon::TensorView<float>& cell) {
  const Index height = digit.shape()[0], width = digit.shape()[1], longest = std::max(height, width);
  const Index rows = std::max<Index>(height * box / longest, 1), columns = std::max<Index>(width * box / longest, 1);
  tenon::ResizeOptions smooth;
  smooth.antialias = true;
  Tensor<float> fitted =
      tenon::resize(cpu, digit.reshape({1, 1, height, width}), {rows, columns}, smooth).reshape({rows, columns});
  fitted /= tenon::reduce_max(fitted);  // a fine pen fades as it shrinks
  const Index top = centred_start(fitted, 0), left = centred_start(fitted, 1);
  tenon::copy_into(cpu, cell.slice(0, top, top + rows).slice(1, left, left + columns), fitted);
}

void draw(const tenon::Context& cpu, const Tensor<float>& digits) {
  const Tensor<float> coarse = tenon::average_pool(cpu, digits.slice(3, 2, side - 2), {{3, 2}});
  for (Index first = 0; first < coarse.shape()[0]; first += 6) {
    for (Index y = 0; y < coarse.shape()[2]; ++y, std::cout << '\n')
      for (Index n = first; n < std::min(first + 6, coarse.shape()[0]); ++n)
        for (Index x = 0; x < coarse.shape()[3]; ++x) std::cout << " .+##"[std::lround(coarse(n, 0, y, x) * 4)];
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: read-digits digits.onnx PICTURE\n";
    return 2;
  }
  const tenon::Context cpu("cpu");
  const tenon::Network network(cpu, tenon::load_onnx(argv[1]));
  const Tensor<float> ink = ink_of(tenon::cast<float>(load_picture(argv[2], 1).select(2, 0)) / 255);

  const std::vector<Span> columns = inked(ink, 1);
  Tensor<float> digits({columns.size(), 1, side, side});
  for (Index n = 0; n < digits.shape()[0]; ++n) {
    const Span across = columns[static_cast<std::size_t>(n)];
    const Picture strip = ink.slice(1, across.begin, across.end);
    const std::vector<Span> rows = inked(strip, 0);
    place(cpu, strip.slice(0, rows.front().begin, rows.back().end), digits.select(0, n).select(0, 0));
  }
  draw(cpu, digits);

  const Tensor<float> scores = tenon::softmax(network.run(digits));
  std::cout << "Read: ";
  for (const Index digit : tenon::argmax(scores, 1)) std::cout << digit;
  std::cout << "\nThe least certain digit has "
            << std::lround(100 * tenon::reduce_min(tenon::reduce_max(scores, 1)).item()) << "%. Ran on " << cpu.device()
            << " with " << cpu.isa() << " kernels.\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
