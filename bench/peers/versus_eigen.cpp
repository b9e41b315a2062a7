// Times everyday expressions beside Eigen's in turns, with the same compiler flags, and checks that they agree. Tenon's
// operators use its default context, so run this on one core, as by `taskset -c 0`, for one thread each.
#include <Eigen/Core>
#include <cstdio>
#include <tenon/tenon.hpp>

#include "../turns.hpp"

namespace {

template <class T>
using Array = Eigen::Array<T, Eigen::Dynamic, 1>;
using RowMajor = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class T>
Array<T> as_array(const tenon::Tensor<T>& x) {
  return Eigen::Map<const Array<T>>(x.data(), static_cast<Eigen::Index>(x.size()));
}
RowMajor as_matrix(const tenon::Tensor<float>& x) {
  return Eigen::Map<const RowMajor>(x.data(), x.shape()[0], x.shape()[1]);
}

/// The two pieces of work leave their results in `ours` and `theirs`.
template <class T, class Theirs>
void compare(const std::string& work, const tenon::Tensor<T>& ours, const Theirs& theirs,
             const std::function<void()>& by_tenon, const std::function<void()>& by_eigen) {
  constexpr int calls = 100;  // so that reading the clock and calling a std::function do not count
  const bool is_tiny = theirs.size() < 1000;
  const auto often = [&](const std::function<void()>& once) {
    return [&once, is_tiny] {
      for (int i = 0; i < (is_tiny ? calls : 1); ++i) once();
    };
  };
  const bench::Turns turns(21, {often(by_eigen), often(by_tenon)});
  if (!tenon::allclose(ours, tenon::TensorView<const T>(theirs.data(), ours.shape()), 1e-4, 1e-5))
    throw std::runtime_error(work + ": the results differ");
  const double unit = is_tiny ? 1e6 / calls : 1e6;
  std::printf("| %s | %.3f | %.3f | %.2f |\n", work.c_str(), unit * turns.seconds(1), unit * turns.seconds(0),
              turns.ratio(1));
}

void compare_arrays(int size) {
  const auto a = tenon::random_uniform({size}, 1, 0.1, 2), b = tenon::random_uniform({size}, 2),
             d = tenon::random_uniform({size}, 3);
  const Array<float> ea = as_array(a), eb = as_array(b), ed = as_array(d);
  tenon::Tensor<float> o;
  Array<float> eo(size);
  const std::string of = " on " + std::to_string(size);
  compare(
      "`o = a + b`" + of, o, eo, [&] { o = a + b; }, [&] { eo = ea + eb; });
  compare(
      "`o = a * 2 + b * d - 1`" + of, o, eo, [&] { o = a * 2 + b * d - 1; }, [&] { eo = ea * 2 + eb * ed - 1; });
  compare(
      "`log`" + of, o, eo, [&] { o = tenon::log(a); }, [&] { eo = ea.log(); });
  compare(
      "`pow(x, 2)`" + of + ", beside `square`", o, eo, [&] { o = tenon::pow(a, 2); }, [&] { eo = ea.square(); });

  const auto i = tenon::random_uniform<int>({size}, 4, -1000, 1000),
             j = tenon::random_uniform<int>({size}, 5, -1000, 1000);
  const Array<int> ei = as_array(i), ej = as_array(j);
  tenon::Tensor<int> sum;
  Array<int> esum(size);
  compare(
      "int32 addition" + of, sum, esum, [&] { sum = i + j; }, [&] { esum = ei + ej; });
}

void compare_lstm(int n) {
  const tenon::Matrix<float> w = tenon::random_normal({n, 4 * n}, 1, 0, 0.1),
                             u = tenon::random_normal({n, 4 * n}, 2, 0, 0.1),
                             bias = tenon::random_normal({1, 4 * n}, 3), x = tenon::random_normal({1, n}, 4),
                             h = tenon::random_normal({1, n}, 5);
  const tenon::Tensor<float> c = tenon::random_normal({1, n}, 6);
  tenon::Tensor<float> next_c, next_h;
  const auto by_tenon = [&] {
    const tenon::Tensor<float> gates = x * w + h * u + bias;
    const auto gate = [&](int which) { return gates.slice(1, which * n, (which + 1) * n); };
    next_c = sigmoid(gate(1)) * c + sigmoid(gate(0)) * tanh(gate(2));
    next_h = sigmoid(gate(3)) * tanh(next_c);
  };

  const RowMajor ew = as_matrix(w), eu = as_matrix(u);
  const Eigen::RowVectorXf ebias = as_matrix(bias), ex = as_matrix(x), eh = as_matrix(h);
  const Array<float> ec = as_array(c);
  Eigen::RowVectorXf gates(4 * n);
  Array<float> enext_c(n), enext_h(n);
  const auto by_eigen = [&] {
    gates.noalias() = ex * ew + eh * eu + ebias;
    const auto gate = [&](Eigen::Index which) { return gates.segment(which * n, n).transpose().array(); };
    enext_c = gate(1).logistic() * ec + gate(0).logistic() * gate(2).tanh();
    enext_h = gate(3).logistic() * enext_c.tanh();
  };
  compare("An LSTM cell of " + std::to_string(n), next_h, enext_h, by_tenon, by_eigen);
}

}  // namespace

int main() try {
  const tenon::Context cpu;
  std::printf("Microseconds of Tenon on %s, threads: %d, and of Eigen with %s\n\n", cpu.isa().c_str(), cpu.threads(),
              Eigen::SimdInstructionSetsInUse());
  std::printf("| Work | Tenon | Eigen | Tenon's time over Eigen's |\n|---|--:|--:|--:|\n");
  for (const int size : {64, 1000000}) compare_arrays(size);
  for (const int size : {64, 128, 256}) compare_lstm(size);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
