// Awkward convolutions, for the tests of each arithmetic.
#pragma once

#include "support.hpp"

namespace test {

inline Shape image_shape(Layout layout, Index n, Index c, Size2 size) {
  return layout == Layout::nchw ? Shape{n, c, size.height, size.width} : Shape{n, size.height, size.width, c};
}

inline Size2 random_pair(Random& random, std::initializer_list<Index> choices) {
  const Index first = random.among(choices);
  return {first, random.one_in(3) ? random.among(choices) : first};
}

inline Padding random_padding(Random& random, Size2 kernel) {
  if (random.one_in(4)) return random.one_in(2) ? Padding::same() : Padding::same_lower();
  return {random.between(0, kernel.height), random.between(0, kernel.width), random.between(0, kernel.height),
          random.between(0, kernel.width)};
}

struct ConvCase {
  Index batch = 1, inputs = 1, outputs = 1;  ///< the channels of one group
  Size2 size = 1, kernel = 1;
  ConvOptions options = {};
};

inline ConvCase any_window(Random& random, std::initializer_list<Index> kernels) {
  ConvCase layer;
  layer.batch = random.among<Index>({1, 1, 2});
  layer.kernel = random_pair(random, kernels);
  layer.options.stride = random_pair(random, {1, 1, 2, 3});
  layer.options.dilation = random_pair(random, {1, 1, 1, 2});
  layer.options.padding = random_padding(random, layer.kernel);
  layer.size = {(layer.kernel.height - 1) * layer.options.dilation.height + random.between(1, 6),
                (layer.kernel.width - 1) * layer.options.dilation.width + random.between(1, 16)};
  return layer;
}

}  // namespace test
