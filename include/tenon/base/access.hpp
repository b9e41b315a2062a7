// The library's way to the private members of its public classes, which all have Access as a friend.
#pragma once

#include <utility>

namespace tenon::detail {

struct Access {
  template <class Public, class... Parts>
  static Public make(Parts&&... parts) {
    return Public(std::forward<Parts>(parts)...);
  }
  template <class Public>
  static decltype(auto) raw(const Public& object) {
    return object.raw();
  }
  template <class Public>
  static decltype(auto) storage(const Public& object) {
    return object.storage();
  }
  template <class Public>
  static decltype(auto) backend(const Public& object) {
    return object.backend();
  }
  template <class Public>
  static decltype(auto) function(const Public& object) {
    return object.function();
  }
  template <class Public>
  static decltype(auto) graph(Public&& model) {
    return std::forward<Public>(model).graph();
  }
};

/// An object of a public class, from what the library keeps in one.
template <class Public, class... Parts>
Public make(Parts&&... parts) {
  return Access::make<Public>(std::forward<Parts>(parts)...);
}

/// The memory and the description of an AnyView or an AnyInput.
template <class Public>
decltype(auto) raw_of(const Public& view) {
  return Access::raw(view);
}
/// Of a device tensor. For an AnyInput it is a pointer, which is null on the host.
template <class Public>
decltype(auto) storage_of(const Public& tensor) {
  return Access::storage(tensor);
}
/// The Device of a Context.
template <class Public>
decltype(auto) backend_of(const Public& context) {
  return *Access::backend(context);
}
/// The UnaryFunction of an Activation.
template <class Public>
decltype(auto) function_of(const Public& activation) {
  return Access::function(activation);
}
/// The Graph of a Model. A temporary gives it up.
template <class Public>
decltype(auto) graph_of(Public&& model) {
  return Access::graph(std::forward<Public>(model));
}

}  // namespace tenon::detail
