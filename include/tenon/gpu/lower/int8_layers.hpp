// Quantising, and the element-wise layers, pooling and resizing of quantised values, on the GPU.
#pragma once

#include "tenon/gpu/lower/filter.hpp"

namespace tenon::detail::gpu {

// See kernels/common/bytes.h for these.

TENON_SETUP std::int32_t flip_of(DataType type) {
  return type == DataType::uint8 ? bit_cast<std::int32_t>(0x80808080U) : 0;
}
TENON_SETUP std::int32_t as_signed(int value, DataType type) { return type == DataType::uint8 ? value - 128 : value; }

TENON_SETUP QuantizedSteps steps_of(const QuantizedRange& range, DataType type) {
  return {static_cast<float>(range.low - range.zero_point),
          static_cast<float>(range.high - range.zero_point),
          range.ties.pivot,
          range.ties.nudge,
          as_signed(range.zero_point, type),
          flip_of(type),
          0,
          0};
}

TENON_SETUP QuantizedArithmetic arithmetic_of(const QuantizedBinaryOp& op, DataType a, DataType b, DataType result) {
  return {steps_of(op.range, result),
          as_signed(op.zero_points[0], a),
          as_signed(op.zero_points[1], b),
          op.weights[0],
          op.weights[1],
          flip_of(a),
          flip_of(b),
          op.multiplies,
          op.multiplier};
}

enum class QuantizeKernel { from_floats, table_to_floats, table, arithmetic };

TENON_SETUP void launch_quantize(Task& task, QuantizeKernel kind, const QuantizedArithmetic& op,
                                 const std::vector<std::int32_t>& table) {
  Bindings places{uploaded(task, task.input(0)), uploaded(task, task.input(1)), Operand(), task.output()};
  const QuantizeParameters p{walk_over(places, /*may_be_wide=*/true), op};
  if (!table.empty()) places[2] = task.table(table);
  task.launch({Source::quantize, {static_cast<std::int32_t>(kind)}}, p, places, p.walk.threads,
              16 * places[3].desc.elements());
}

/// For each quantised value from the lowest on, the bits of the least float that gets it or a higher one.
TENON_SETUP std::vector<std::int32_t> thresholds_of(const QuantizeOp& op) {
  constexpr Index infinite = 0x7F800000;
  const auto bits_at = [](Index rank) {
    return rank < 0 ? INT32_MIN - word(rank) : word(rank);
  };  // floats, in their order
  std::vector<std::int32_t> thresholds;
  for (int value = quantized_min(op.result); thresholds.size() < 256; ++value) {
    Index below = -infinite, enough = infinite;
    while (enough - below > 1) {
      const Index middle = below + (enough - below) / 2;
      (op(bit_cast<float>(bits_at(middle))) >= value ? enough : below) = middle;
    }
    thresholds.push_back(bits_at(enough));
  }
  return thresholds;
}

TENON_SETUP void lower(Task& task, const QuantizeOp& op) {
  const DataType from = task.input(0).type();
  QuantizedArithmetic settings{};
  if (is_floating(from)) {
    settings.range = steps_of({op.result, op.to.zero_point, op.ties}, op.result);
    settings.multiplier = ratio_of(1, op.to.scale);
    task.note("quantise");
    return launch_quantize(task, QuantizeKernel::from_floats, settings, thresholds_of(op));
  }
  const bool gives_floats = !is_quantized_type(op.result);
  std::vector<std::int32_t> table;
  for (int value = quantized_min(from); table.size() < 256; ++value)
    table.push_back(gives_floats ? bits_of_float(op(value)) : static_cast<std::int32_t>(op(value)));
  settings.a_flip = flip_of(from);
  task.note(gives_floats ? "dequantise" : "int8 table");
  launch_quantize(task, gives_floats ? QuantizeKernel::table_to_floats : QuantizeKernel::table, settings, table);
}

TENON_SETUP void lower(Task& task, const QuantizedBinaryOp& op) {
  task.note("int8 element-wise");
  launch_quantize(task, QuantizeKernel::arithmetic,
                  arithmetic_of(op, task.input(0).type(), task.input(1).type(), task.output().type()), {});
}

/// What the sums along one axis are divided by: the distinct divisors, and which of them each output has.
struct Divisors {
  std::vector<Index> distinct;
  std::vector<std::size_t> of_outputs;

  TENON_SETUP Divisors(std::size_t outputs, const std::function<Index(Index)>& divisor_of) {
    for (std::size_t i = 0; i < outputs; ++i) {
      const Index divisor = divisor_of(to_index(i));
      of_outputs.push_back(to_size(std::find(distinct.begin(), distinct.end(), divisor) - distinct.begin()));
      if (of_outputs.back() == distinct.size()) distinct.push_back(divisor);
    }
  }
};

TENON_SETUP void launch_int8_filter(Task& task, bool takes_max, const AxisFilter& rows, const AxisFilter& columns,
                                    std::int32_t (*whole_weight)(double), const Rescaling& rescaling,
                                    const std::function<Index(ImageAxis, Index)>& divisor_of) {
  if (rows.max_taps * (columns.max_taps + 1) > 3 * longest_loop)
    return task.refuse(text("a window of ", rows.max_taps, " by ", columns.max_taps,
                            " quantised values is too large for a GPU: use the CPU"));
  std::vector<std::int32_t> table;
  add_filter_table(table, rows, columns, whole_weight);
  const Divisors down(rows.outputs.size(), [&](Index y) { return divisor_of(row_axis, y); });
  const Divisors across(columns.outputs.size(), [&](Index x) { return divisor_of(column_axis, x); });
  std::size_t last_word = 3;
  for (const std::size_t which : down.of_outputs)
    table[std::exchange(last_word, last_word + 4)] = word(to_index(table.size() + which * across.distinct.size()));
  for (const std::size_t which : across.of_outputs)
    table[std::exchange(last_word, last_word + 4)] = word(to_index(which));
  for (const Index first : down.distinct)
    for (const Index second : across.distinct) table.push_back(bits_of_float(rescaling.multiplier(first * second)));

  const Operand image = uploaded(task, task.input(0)), output = task.output();
  const FilterLaunch launch(rows, columns, image.desc, output.desc);
  const Int8FilterParameters p{launch.shape,
                               steps_of(rescaling.range, output.type()),
                               as_signed(rescaling.input_zero, image.type()),
                               flip_of(image.type()),
                               0,
                               0};
  task.launch({Source::int8_filter, {takes_max, launch.wide}}, p, {image, task.table(table), Operand(), output},
              launch.threads, launch.work);
  task.note("int8 filter");
}

TENON_SETUP void lower(Task& task, const QuantizedPoolOp& op) {
  const Signature& signature = task.signature();
  const bool takes_max = op.pool.kind == Pooling::max;
  signature.count_table(op.pool.table_bytes(signature));
  const auto divisor_of = [&](ImageAxis axis, Index output) {
    return takes_max ? 1 : op.pool.divisor(op.pool.along(axis), output, signature.inputs[0].shape[axis]);
  };
  const auto one = [](double) { return std::int32_t{1}; };
  launch_int8_filter(task, takes_max, op.pool.filter(row_axis, signature), op.pool.filter(column_axis, signature), one,
                     op.rescaling, divisor_of);
}

TENON_SETUP void lower(Task& task, const QuantizedResizeOp& op) {
  task.signature().count_table(op.resize.table_bytes());
  const auto whole_weight = [](double weight) {
    return static_cast<std::int32_t>(QuantizedResizeOp::whole_weight(weight));
  };
  launch_int8_filter(task, false, op.resize.taps(row_axis).table(), op.resize.taps(column_axis).table(), whole_weight,
                     op.rescaling, [](ImageAxis, Index) { return QuantizedResizeOp::unit; });
}

}  // namespace tenon::detail::gpu
