// The numbers of TFLite's schema.fbs: the fields of its tables, and its enumerations.
#pragma once

#include <cstdint>

namespace tenon::detail::tflite {

constexpr std::uint32_t schema_version = 3;

// clang-format off
namespace model_field { enum : int { version = 0, operator_codes = 1, subgraphs = 2, buffers = 4, metadata = 6 }; }
namespace entry_field { enum : int { name = 0, buffer = 1 }; }
namespace buffer_field { enum : int { data = 0, offset = 1, size = 2 }; }
namespace code_field { enum : int { old_builtin = 0, custom_name = 1, version = 2, builtin = 3 }; }
namespace subgraph_field { enum : int { tensors = 0, inputs = 1, outputs = 2, operators = 3 }; }
namespace operator_field { enum : int { code = 0, inputs = 1, outputs = 2, options = 4, custom_options = 5, intermediates = 8 }; }
namespace tensor_field {
enum : int { shape = 0, type = 1, buffer = 2, name = 3, quantization = 4, is_variable = 5, sparsity = 6, signature = 7 };
}
namespace quantization_field { enum : int { scales = 2, zero_points = 3, details_type = 4, axis = 6 }; }
namespace sparsity_field { enum : int { order = 0, blocked_axes = 1, levels = 2 }; }
// A union takes two fields: its type, and then its table.
namespace level_field { enum : int { is_listed = 0, extent = 1, segments = 2, positions = 4 }; }
namespace index_type { enum : int { int32 = 1, uint16 = 2 }; }
namespace tensor_type {
enum : int { float32 = 0, float16 = 1, int32 = 2, uint8 = 3, int64 = 4, boolean = 6, int16 = 7, complex64 = 8, int8 = 9,
             float64 = 10, resource = 13, uint16 = 16 };
}
// clang-format on

}  // namespace tenon::detail::tflite
