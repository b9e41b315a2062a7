// Times the shrinking of a large frame in turns with just moving the bytes that it has to touch.
// Usage: versus-memory [THREADS]
#include <cstdio>
#include <string>

#include "../random_tensor.hpp"
#include "../turns.hpp"
#include "tenon/device/cpu_roofline.hpp"

int main(int argc, char** argv) try {
  const tenon::Context cpu("cpu", argc > 1 ? std::stoi(argv[1]) : 1);
  const auto frame = bench::random_tensor({1, 3, 1920, 2560});
  tenon::Tensor<float> small({1, 3, 480, 640});
  const auto compare = [&](const char* name, const auto& prepare, std::size_t elements_read) {
    auto op = prepare(cpu);
    op.run_into(small, frame);
    if (!(reduce_max(abs(small - prepare(tenon::Context("reference")).run(frame))).item() <= 1e-6F))
      throw std::runtime_error("the results differ");
    const auto move_bytes = [&] {
      tenon::detail::read_at_peak(*tenon::detail::backend_of(cpu).cpu, frame.data(),
                                  tenon::detail::to_index(elements_read));
      tenon::copy_into(cpu, small, tenon::TensorView<const float>(frame.data(), small.shape(), {0, 0, 0, 1}));
    };
    const bench::Turns turns(31, {move_bytes, [&] { op.run_into(small, frame); }});
    std::printf("| %s | %.2f | %.2f | %.2f |\n", name, 1000 * turns.seconds(1), 1000 * turns.seconds(0),
                turns.ratio(1));
  };
  std::printf("| 3×1920×2560 to 480×640, threads: %d | Tenon, ms | Moving the bytes, ms | Times as long |\n",
              cpu.threads());
  std::printf("|---|--:|--:|--:|\n");
  // Of each four rows, the resize needs the middle two.
  compare(
      "Bilinear resize",
      [&](const tenon::Context& on) {
        return prepare_resize(on, frame.shape(), {480, 640});
      },
      frame.size() / 2);
  compare(
      "4×4 max pool", [&](const tenon::Context& on) { return prepare_max_pool(on, frame.shape(), {4}); }, frame.size());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
