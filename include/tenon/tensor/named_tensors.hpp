// Tensors by name, as a file of weights holds them.
#pragma once

#include <map>
#include <string>

#include "tenon/tensor/any_tensor.hpp"

namespace tenon {

/// The tensors of a .safetensors or .npz file. Range-for gives pairs of a name and a tensor, sorted by name.
class NamedTensors {
 public:
  NamedTensors() = default;
  /// From tensors that the program has already.
  explicit NamedTensors(std::map<std::string, AnyTensor> tensors) : tensors_(std::move(tensors)) {}

  /// How many there are.
  std::size_t size() const { return tensors_.size(); }
  /// Whether one has this name.
  bool contains(const std::string& name) const { return tensors_.count(name) > 0; }

  /// The one of this name. If there is none, the Error lists those with names next to it.
  TENON_LAZY const AnyTensor& operator[](const std::string& name) const& {
    auto found = tensors_.lower_bound(name);
    if (found != tensors_.end() && found->first == name) return found->second;
    constexpr std::size_t most_listed = 6;
    for (std::size_t i = 0; i < most_listed / 2 && found != tensors_.begin(); ++i) --found;
    std::vector<std::string> nearby;
    for (; nearby.size() < most_listed && found != tensors_.end(); ++found) nearby.push_back("'" + found->first + "'");
    detail::fail("there is no tensor '", name, "' among these ", size(), nearby.empty() ? "" : ", which include ",
                 detail::comma_separated(nearby));
  }
  /// Of a temporary, it gives a copy.
  TENON_LAZY AnyTensor operator[](const std::string& name) const&& { return (*this)[name]; }

  /// The first pair.
  auto begin() const { return tensors_.begin(); }
  /// Past the last pair.
  auto end() const { return tensors_.end(); }

 private:
  std::map<std::string, AnyTensor> tensors_;
};

}  // namespace tenon
