// The flags of `bench --op`, and the commonest operations as models of one layer, which can be profiled.
#pragma once

#include "common.hpp"

namespace cli {

tenon::DataType type_named(const std::string& name);

/// The window of a convolution or a pool, with its defaults worked out.
struct WindowFlags {
  WindowFlags(const std::string& op, const OpArguments& given);

  tenon::ConvOptions convolution(tenon::Index groups) const { return {stride, padding, 1, groups, {}, layout}; }
  tenon::PoolOptions pooling() const { return {kernel, stride, padding, 1, false, false, layout}; }

  tenon::Size2 kernel = 1, stride = 1;
  tenon::Padding padding;
  tenon::Layout layout;
};

tenon::ResizeOptions resize_options(const OpArguments& given);
tenon::Size2 target_size(const std::string& op, const OpArguments& given);
void expect_shapes(const std::string& op, bool takes_two, const std::vector<std::string>& shapes);

/// The flags and the shapes of one point of a sweep.
struct OpCase {
  OpArguments arguments;
  std::vector<std::string> shapes;
};
/// One for each value of --each-n, which stands for any N in the shapes and the size.
std::vector<OpCase> sweep_of(const OpArguments& arguments, const std::vector<std::string>& shapes);

/// Whether single_op() can make it.
bool is_one_layer(const std::string& op, const OpArguments& arguments);
/// Its name says what was asked for, as in "max_pool 4x4/4 of [1, 3, 1920, 2560]".
std::pair<std::string, tenon::Model> single_op(const std::string& op, const OpArguments& arguments,
                                               const std::vector<std::string>& shapes);

}  // namespace cli
