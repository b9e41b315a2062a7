// The functions of OpenCL 1.2 that Tenon calls.
#pragma once

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300  // the headers' own default, which they would announce
#endif
#include <CL/cl.h>

#include "tenon/gpu/library.hpp"

namespace tenon::detail::gpu::opencl {

// clang-format off
#define TENON_OPENCL_FUNCTIONS(X)                                                                                    \
  X(clGetPlatformIDs) X(clGetDeviceIDs) X(clGetDeviceInfo) X(clCreateContext) X(clReleaseContext)                    \
  X(clReleaseCommandQueue) X(clCreateBuffer) X(clReleaseMemObject) X(clEnqueueWriteBuffer) X(clEnqueueReadBuffer)    \
  X(clEnqueueMapBuffer) X(clEnqueueUnmapMemObject) X(clCreateProgramWithSource) X(clCreateProgramWithBinary)         \
  X(clBuildProgram) X(clGetProgramBuildInfo) X(clGetProgramInfo) X(clReleaseProgram) X(clCreateKernel)               \
  X(clGetKernelWorkGroupInfo) X(clReleaseKernel) X(clSetKernelArg) X(clEnqueueNDRangeKernel) X(clFlush) X(clFinish)  \
  X(clGetEventInfo) X(clGetEventProfilingInfo) X(clReleaseEvent) X(clEnqueueCopyBuffer) X(clCreateSubBuffer)        \
  X(clCreateImage) X(clGetCommandQueueInfo) X(clGetMemObjectInfo) X(clRetainContext) X(clRetainCommandQueue)         \
  X(clRetainMemObject)
// clang-format on

struct Api {
#define TENON_DECLARE(name) decltype(&::name) name = nullptr;
  TENON_OPENCL_FUNCTIONS(TENON_DECLARE)
#undef TENON_DECLARE
  // Spelled out, because newer headers warn at each mention of it.
  cl_command_queue(CL_API_CALL* create_queue)(cl_context, cl_device_id, cl_command_queue_properties, cl_int*) = nullptr;

  TENON_LAZY explicit Api(const Library& library) {
    // Google's phones hide their functions behind these two.
    const auto enable = reinterpret_cast<void (*)()>(library.find("enableOpenCL"));
    const auto indirect = reinterpret_cast<void* (*)(const char*)>(library.find("loadOpenCLPointer"));
    if (enable && indirect) enable();
    const auto find = [&](const char* name) {
      void* function = enable && indirect ? indirect(name) : library.find(name);
      if (!function) fail("it has no ", name);
      return function;
    };
#define TENON_FIND(name) name = reinterpret_cast<decltype(name)>(find(#name));
    TENON_OPENCL_FUNCTIONS(TENON_FIND)
#undef TENON_FIND
    create_queue = reinterpret_cast<decltype(create_queue)>(find("clCreateCommandQueue"));
  }

#ifdef TENON_LINK_GPU_LOADERS
  TENON_LAZY Api() {
#define TENON_LINK(name) name = &::name;
    TENON_OPENCL_FUNCTIONS(TENON_LINK)
#undef TENON_LINK
    create_queue = &::clCreateCommandQueue;
  }
#endif
};
#undef TENON_OPENCL_FUNCTIONS

TENON_LAZY void check(cl_int status, const char* doing) {
  if (status == CL_SUCCESS) return;
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY || status == CL_INVALID_BUFFER_SIZE)
    fail("OpenCL ran out of memory while ", doing, ": free some, or use smaller tensors");
  fail("OpenCL failed with error ", status, " while ", doing, ": the device may be lost, so make a new Context");
}

/// Makes the two calls that fetch a text: one for its size, and one for itself.
template <class Query>
std::string query_text(const Query& query) {
  std::size_t size = 0;
  if (query(size, nullptr, &size) != CL_SUCCESS) return "";
  std::string result(size, '\0');
  if (query(size, result.data(), nullptr) != CL_SUCCESS) return "";
  return result.substr(0, result.find_last_not_of(" \n\0", std::string::npos, 3) + 1);
}

}  // namespace tenon::detail::gpu::opencl
