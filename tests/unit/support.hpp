// What the tests share: random tensors in hostile memory, and the comparison with the reference device.
#pragma once

#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <functional>
#include <random>
#include <string>
#include <tenon/tenon.hpp>
#include <vector>

// Otherwise Catch2 takes these for ranges, or finds no way to print them.
template <class T>
struct Catch::StringMaker<tenon::Tensor<T>> {
  static std::string convert(const tenon::Tensor<T>& tensor) { return tenon::detail::text(tenon::AnyView(tensor)); }
};

namespace test {

using namespace tenon;  // NOLINT(google-build-using-namespace)
using detail::text;
using Floats = std::vector<float>;

/// The same numbers with every standard library.
class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}

  /// Both ends are included.
  Index between(Index low, Index high) { return low + static_cast<Index>(engine_()) % (high - low + 1); }
  bool one_in(Index odds) { return between(1, odds) == 1; }
  template <class T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[between(0, detail::to_index(choices.size()) - 1)];
  }
  /// At most one away from a multiple of a tile's height or a vector's width.
  Index near_tile_edge(Index limit);
  Axes order(int rank);
  Activation activation();

  template <class T = float>
  Tensor<T> tensor(const Shape& shape, double low = -1, double high = 1) {
    Tensor<T> result(shape);
    for (T& value : result) value = detail::narrow<T>(low + (high - low) * static_cast<double>(engine_()) / 0x1p32);
    return result;
  }

 private:
  std::mt19937 engine_;
};

/// A tensor between two inaccessible pages, touching one of them. It starts out as NaN, gaps included.
class Guarded {
 public:
  /// Half of the time dense. Otherwise with its axes in another order, with gaps, or both.
  Guarded(DataType type, const Shape& shape, Random& random);
  Guarded(const AnyView& values, Random& random);

  AnyMutableView view() const;
  void poison() const;
  /// Whether nothing but the tensor's own elements was written.
  bool gaps_are_untouched() const;

 private:
  std::shared_ptr<std::byte> pages_;
  std::byte* first_ = nullptr;
  Index bytes_ = 0;
  detail::TensorDesc desc_;
};

const Context& reference();
using ContextPairs = std::vector<std::pair<Context, Context>>;
/// A context on one thread and one on three, for each instruction set that this processor has.
const ContextPairs& cpu_contexts();
/// The same, and then with the dot product of bytes.
const ContextPairs& integer_contexts();
/// The reference, and each instruction set.
std::vector<Context> cpu_devices();

/// The GPU that TENON_TEST_GPU names. While it is set, the kernel tests run there in place of the CPU.
const std::optional<Context>& gpu_under_test();
std::vector<Context> devices_under_test();
std::string variable(const char* name);
std::string name_of(const Context& context);

/// The largest difference, as a share of the largest expected magnitude. A NaN or an infinity that the
/// other side lacks, or another shape, makes it infinite.
double relative_error(const AnyView& actual, const AnyView& expected);
bool same_bits(const AnyView& a, const AnyView& b);

/// Writes an operation's result for these inputs.
using Operation = std::function<void(const Context&, const AnyMutableView& output, const std::vector<AnyView>& inputs)>;

/// Each instruction set must agree with the reference, touch only its own memory, and give the same bits on
/// any number of threads. A GPU must do the first two, in its usual way and in some of its variants.
void check_against_reference(Random& random, const std::vector<AnyView>& inputs, DataType output_type,
                             const Shape& output_shape, double tolerance, const Operation& operation);

/// These describe any kind of element-wise operation, as a network would have it.
inline auto unary_of(const detail::UnaryFunction& function) {
  return [=](const detail::PerInput<detail::TensorDesc>& in) { return detail::describe_unary(function, in[0]); };
}
inline auto binary_of(detail::Binary kind) {
  return [=](const detail::PerInput<detail::TensorDesc>& in) { return detail::describe_binary(kind, in[0], in[1]); };
}
inline auto cast_to(DataType type) {
  return [=](const detail::PerInput<detail::TensorDesc>& in) { return detail::describe_cast(in[0], type); };
}

/// The message of the Error that `work` raises.
std::string error_from(const std::function<void()>& work);
bool contains(const std::string& whole, const std::string& part);

#define CHECK_ERROR(expression, part)                                               \
  do {                                                                              \
    const std::string message = error_from([&] { static_cast<void>(expression); }); \
    CAPTURE(message);                                                               \
    CHECK(contains(message, part));                                                 \
  } while (false)

template <class X>
auto values_of(const X& tensor) {
  Tensor<typename X::value_type> dense(tensor.shape());
  copy_into(reference(), dense, tensor);
  return std::vector(dense.begin(), dense.end());
}

/// How often operator new is called, on any thread, during `work`.
long allocations_in(const std::function<void()>& work);
long live_allocations();
/// Makes one call of operator new fail, counting from 0, and says whether `work` got that far.
bool with_failed_allocation(long position, const std::function<void()>& work);

/// Deleted with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::string& path() const { return path_; }
  /// Writes a file, and the folders on its way. Returns its path.
  std::string write(const std::string& name, const std::string& contents) const;

 private:
  std::string path_;
};

}  // namespace test
