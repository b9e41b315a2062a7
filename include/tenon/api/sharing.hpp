// What sharing buffers with an application takes, under either API.
#pragma once

#include "tenon/api/device_call.hpp"

namespace tenon::detail {

TENON_LAZY Accelerator& accelerator_for_sharing(const Context& context) {
  if (!backend_of(context).accelerator)
    fail("the device ", context.device(), " has no buffers to share: make the context with tenon::context_on");
  return *backend_of(context).accelerator;
}

/// A dense tensor, `offset` bytes into the application's buffer.
TENON_LAZY DeviceStorage wrap_buffer(const Context& context, const NativeBuffer& buffer, DataType type,
                                     const Shape& shape, Index offset) {
  if (buffer.handle == 0) fail("the buffer to wrap is a null handle");
  if (offset < 0 || offset > INT32_MAX || offset % element_size(type) != 0)
    fail("a tensor of ", type, " cannot start ", offset, " bytes into its buffer: give a multiple of ",
         element_size(type), ", below 2 GB");
  TensorDesc desc = dense(type, shape);
  desc.offset = offset / element_size(type);
  return {context, accelerator_for_sharing(context).borrow(buffer, round_up(offset + desc.dense_bytes(), 4)), desc};
}

/// A tensor's elements in row-major order, with the handle of their buffer.
struct SharedBuffer {
  TENON_LAZY SharedBuffer(const char* api, const DeviceStorage& tensor)
      : storage(is_dense(tensor.desc) ? tensor : dense_copy(tensor, tensor.desc.type)),
        handle(accelerator_for_sharing(storage.context).handle_of(api, storage.memory)) {}

  DeviceStorage storage;
  std::uint64_t handle;
};

}  // namespace tenon::detail
