// Tenon in the application's own OpenCL context: its buffers as tensors, and results as its buffers.
//
// All work on device tensors is enqueued on the application's queue before the call returns. So it sees what was
// enqueued there earlier, and what is enqueued later sees its results. For the host or another queue, call
// Context::wait() first.
#pragma once

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300  // the headers' own default, which they would announce
#endif
#include <CL/cl.h>

#include "tenon/base/hide_macros.inl"

#include "tenon/api/sharing.hpp"
#include "tenon/ops.hpp"

namespace tenon {

/// In the cl_context and on the device of an in-order queue, which it retains. The options' `device` is not used.
TENON_LAZY Context context_on(cl_command_queue queue, const ContextOptions& options = {}) {
  return detail::make<Context>(detail::open_lent({"opencl", queue}, options));
}

/// A dense tensor over a buffer, which it retains, from `offset` bytes on, with no copy. Work reads the elements that
/// are there when it runs. The buffer must reach to a multiple of 4 bytes past the last element.
template <class T>
DeviceTensor<T> wrap_opencl_buffer(const Context& context, cl_mem buffer, const Shape& shape, Index offset = 0) {
  const detail::NativeBuffer native{"opencl", detail::bit_cast<std::uintptr_t>(buffer)};
  return detail::make<DeviceTensor<T>>(detail::wrap_buffer(context, native, detail::data_type_of<T>(), shape, offset));
}

/// Where a tensor's elements lie, in row-major order, for the application to read. Keep it until that is done.
struct OpenClBuffer {
  cl_mem buffer;          ///< on the context's own cl_context
  std::size_t offset;     ///< in bytes
  std::size_t size;       ///< in bytes
  AnyDeviceTensor owner;  ///< keeps the buffer alive
};

/// A tensor that is arranged otherwise is first copied, on the device.
TENON_LAZY OpenClBuffer opencl_buffer_of(const AnyDeviceTensor& tensor) {
  const detail::SharedBuffer shared("opencl", detail::storage_of(tensor));
  const detail::Region region = shared.storage.region();
  return {detail::bit_cast<cl_mem>(static_cast<std::uintptr_t>(shared.handle)), detail::to_size(region.offset),
          detail::to_size(region.bytes), detail::make<AnyDeviceTensor>(shared.storage)};
}

}  // namespace tenon

#include "tenon/base/restore_macros.inl"
