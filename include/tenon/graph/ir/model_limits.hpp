// What a model file may ask for. A few bytes can describe terabytes, so each size is checked before it is allocated.
#pragma once

#if defined(__unix__) || defined(__APPLE__)
#include <unistd.h>
#endif

#include "tenon/ops/any_op.hpp"

namespace tenon {
namespace detail {

/// Where the system promises more memory than it has, going near the end of it gets the process killed.
TENON_SETUP Index default_byte_limit() {
  Index limit = Index{sizeof(void*) == 4 ? 2 : 8} << 30;
#ifdef _SC_PHYS_PAGES
  if (const Index pages = sysconf(_SC_PHYS_PAGES); pages > 0)
    limit = std::min(limit, pages * sysconf(_SC_PAGESIZE) / 4 * 3);
#endif
  return limit;
}

}  // namespace detail

/// A loaded model that goes past one of these is refused, when it is read, planned or run.
struct ModelLimits {
  Index layers = 250'000;  ///< of the model and all its subgraphs
  /// Of any axis of any tensor.
  Index extent = Index{1} << 28;
  /// For the weights and one run together. By default 8 GB, or three quarters of the machine's memory if that is less.
  Index bytes = detail::default_byte_limit();
  /// Of subgraphs within subgraphs. Each level takes some of the stack.
  Index nesting = 32;
  /// Of all the loops of one run together.
  Index turns = 100'000;
};

namespace detail {

/// For a model that the program has built itself.
TENON_SETUP ModelLimits no_limits() {
  constexpr auto none = unbounded<Index>();
  return {none, none, none, none, none};
}

/// Keeps count of what is left of the limits.
class Allowance {
 public:
  explicit Allowance(const ModelLimits& limits) : limits_(limits) {}

  TENON_SETUP void check_layers(std::size_t count) const {
    if (to_index(count) > limits_.layers)
      fail("it has more than the limit of ", limits_.layers, " layers: ", remedy("layers"));
  }

  TENON_SETUP void check_nesting(Index depth) const {
    if (depth > limits_.nesting)
      fail("its subgraphs are nested more than the limit of ", limits_.nesting, " deep: ", remedy("nesting"));
  }

  void check_turns(Index count) const {
    if (count > limits_.turns)
      fail("the run's loops take more than the limit of ", limits_.turns, " turns: ", remedy("turns"));
  }

  /// Whether so much more would fit. It is a double so that no product on the way can overflow.
  TENON_SETUP void check_bytes(double bytes) const {
    if (spent_ + bytes > static_cast<double>(limits_.bytes))
      fail("the model needs at least ", std::ceil((spent_ + bytes) / (1 << 20)), " MB of memory, but the limit is ",
           limits_.bytes >> 20, " MB: ", remedy("bytes"));
  }
  /// For memory that stays.
  TENON_SETUP void spend(Index bytes) {
    check_bytes(static_cast<double>(bytes));
    spent_ += static_cast<double>(bytes);
  }

  TENON_SETUP void check(const TensorDesc& tensor) const {
    // An empty tensor costs nothing, but a loop over its other axes does.
    double bytes = static_cast<double>(element_size(tensor.type));
    for (const Index extent : tensor.shape) {
      if (extent > limits_.extent)
        fail("a tensor of ", tensor.shape, " is past the limit of ", limits_.extent, " on an axis: ", remedy("extent"));
      bytes *= static_cast<double>(std::max<Index>(extent, 1));
    }
    check_bytes(bytes);
  }

  TENON_SETUP void check_inputs(const Signature& signature) const {
    for (const TensorDesc& input : signature.inputs)
      if (is_present(input)) check(input);
  }

 private:
  TENON_SETUP static std::string remedy(const char* limit) {
    return text("if the file is sound, raise LoadOptions::limits.", limit, " or --max-", limit);
  }

  ModelLimits limits_;
  double spent_ = 0;
};

}  // namespace detail
}  // namespace tenon
