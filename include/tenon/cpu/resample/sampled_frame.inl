// The last pass of sampled_frame.hpp, which has its contract.

TENON_LAZY void finish_sampled(const SampledChannel& given) {
  const SampledChannel run = given;  // a copy, which the compiler knows that no store changes
  const auto all = [&](float value) TENON_INLINE_LAMBDA { return Floats::broadcast(value); };
  for_each_vector<float>(run.pixels, [&](Index at, auto access) TENON_INLINE_LAMBDA {
    const Floats outside = Floats::load(run.outside + at) * all(run.share), inside = all(1) - outside;
    Floats level = inside * all(run.color[3]);
    unroll<3>([&](int c) TENON_INLINE_LAMBDA {
      level = fma(Floats::load(run.sums + c * pair_run + at), all(run.color[to_size(c)] * run.share), level);
    });
    level = fma(outside, all(run.bar_level), at_most(at_least(level, all(0)), inside * all(255)));
    access.store((level - all(run.mean)) * all(run.scale), run.out + at);
  });
}
