// Softmax of one run, in three passes: the maximum, the exponentials and their sum, and the scaling.

/// Of `count` contiguous values, at least one.
TENON_LAZY void softmax_row(const float* x, Index count, bool logarithm, float* out) {
  const Floats peak = splat(reduce_along<float, Binary::maximum>(x, count));
  for_each_vector<float>(count, [&](Index at, auto access)
                                    TENON_INLINE_LAMBDA { access.store(exp(access.load(x + at) - peak), out + at); });
  const auto total = reduce_along<float, Binary::add>(out, count);
  const Floats correction = splat(logarithm ? std::log(total) : 1 / total);
  for_each_vector<float>(count, [&](Index at, auto access) TENON_INLINE_LAMBDA {
    access.store(logarithm ? access.load(x + at) - peak - correction : access.load(out + at) * correction, out + at);
  });
}
