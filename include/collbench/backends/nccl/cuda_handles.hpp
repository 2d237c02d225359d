#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

namespace collbench {

// Throws LibraryError.
void check_cuda(cudaError_t code, std::string_view call);

template <typename Handle, cudaError_t (*kDestroy)(Handle)>
struct CudaDestroyer {
  void operator()(Handle handle) const { kDestroy(handle); }
};

template <typename Handle, cudaError_t (*kDestroy)(Handle)>
using CudaOwner = std::unique_ptr<std::remove_pointer_t<Handle>, CudaDestroyer<Handle, kDestroy>>;

using Stream = CudaOwner<cudaStream_t, cudaStreamDestroy>;
using Event = CudaOwner<cudaEvent_t, cudaEventDestroy>;
using Graph = CudaOwner<cudaGraph_t, cudaGraphDestroy>;
using GraphExec = CudaOwner<cudaGraphExec_t, cudaGraphExecDestroy>;
using DeviceMemory = CudaOwner<void*, cudaFree>;

// Non-blocking, so that nothing on the default stream can hold it up. The name is for profilers.
Stream make_stream(const std::string& name, int priority = 0);

// An event that only orders streams is cheaper with cudaEventDisableTiming.
Event make_event(unsigned int flags = cudaEventDefault);

void record_event(const Event& event, cudaStream_t stream);
double microseconds_between(const Event& start, const Event& stop);

// Holds back the later work of `after` until all that `before` has been given so far is done.
void order_streams(cudaStream_t before, const Event& event, cudaStream_t after);

// Throws OutOfMemory.
void* allocate_on_device(std::uint64_t bytes);
void release_on_device(void* memory, std::uint64_t bytes);

}  // namespace collbench
