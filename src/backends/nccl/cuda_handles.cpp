#include "collbench/backends/nccl/cuda_handles.hpp"

#if __has_include(<nvtx3/nvToolsExtCudaRt.h>)
#include <nvtx3/nvToolsExtCudaRt.h>
#endif

#include "collbench/base/errors.hpp"

namespace collbench {
void check_cuda(cudaError_t code, std::string_view call) {
  if (code != cudaSuccess) {
    throw LibraryError("{} failed: {}", call, cudaGetErrorString(code));
  }
}

Stream make_stream([[maybe_unused]] const std::string& name, int priority) {
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, priority),
             "cudaStreamCreateWithPriority");
#ifdef NVTX_VERSION
  nvtxNameCudaStreamA(stream, name.c_str());
#endif
  return Stream(stream);
}

Event make_event(unsigned int flags) {
  cudaEvent_t event = nullptr;
  check_cuda(cudaEventCreateWithFlags(&event, flags), "cudaEventCreateWithFlags");
  return Event(event);
}

void record_event(const Event& event, cudaStream_t stream) {
  check_cuda(cudaEventRecord(event.get(), stream), "cudaEventRecord");
}

double microseconds_between(const Event& start, const Event& stop) {
  float milliseconds = 0;
  check_cuda(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()), "cudaEventElapsedTime");
  return 1000.0 * milliseconds;
}

void order_streams(cudaStream_t before, const Event& event, cudaStream_t after) {
  record_event(event, before);
  check_cuda(cudaStreamWaitEvent(after, event.get(), 0), "cudaStreamWaitEvent");
}

void* allocate_on_device(std::uint64_t bytes) {
  void* memory = nullptr;
  const cudaError_t code = cudaMalloc(&memory, bytes);
  if (code == cudaErrorMemoryAllocation) {
    throw OutOfMemory("could not allocate {} bytes of GPU memory", bytes);
  }
  check_cuda(code, "cudaMalloc");
  return memory;
}

void release_on_device(void* memory, std::uint64_t /*bytes*/) {
  cudaFree(memory);
}

}  // namespace collbench
