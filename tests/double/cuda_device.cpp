// CUDA's device, memory and profiler functions.

#include <sys/mman.h>

#include <cstdio>
#include <cstring>

#include "clock.hpp"
#include "collbench/backends/nccl/platform.hpp"
#include "device.hpp"
#include "scenario.hpp"

using namespace gpu_double;

namespace {

constexpr std::byte kFreshMemory{0xA5};

bool is_visible(int number) {
  return number >= 0 && static_cast<std::size_t>(number) < visible_gpus().size();
}

void report_profiler(const char* what) {
  std::fprintf(stderr, "double: rank %d: profiler %s after %.0f collectives\n", world_rank(), what,
               current_device().clock_us);
}

}  // namespace

const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaErrorStreamCaptureUnjoined:
      return "a stream was not joined before the capture ended";
    case cudaErrorStreamCaptureIsolation:
      return "a wait crossed the border of a capture";
    case cudaErrorNotReady:
      return "the work is not finished";
    default:
      return "an error in the double";
  }
}

cudaError_t cudaRuntimeGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = visible_gpus().empty() ? 0 : driver_version();
  return cudaSuccess;
}

// With no driver, CUDA leaves the count unwritten.
cudaError_t cudaGetDeviceCount(int* count) {
  if (start_error() != 0) {
    return static_cast<cudaError_t>(start_error());
  }
  if (visible_gpus().empty()) {
    return cudaErrorInsufficientDriver;
  }
  *count = static_cast<int>(visible_gpus().size());
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int number) {
  if (!is_visible(number)) {
    return cudaErrorInvalidDevice;
  }
  *properties = {};
  std::snprintf(properties->name, sizeof properties->name, "Simulated GPU");
  properties->major = gpu_architecture() / 10;
  properties->minor = gpu_architecture() % 10;
  properties->l2CacheSize = 50 << 20;
  properties->pciBusID = visible_gpus()[static_cast<std::size_t>(number)];
  properties->uuid.bytes[15] = static_cast<char>(visible_gpus()[static_cast<std::size_t>(number)]);
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*number*/) {
  require(attribute == cudaDevAttrComputeMode, "the double lacks that attribute");
  *value = setting("DOUBLE_COMPUTE_MODE");
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int number) {
  if (!is_visible(number)) {
    return cudaErrorInvalidDevice;
  }
  if (setting("DOUBLE_COMPUTE_MODE") != cudaComputeModeDefault && world_rank() == 1) {
    return cudaErrorDevicesUnavailable;
  }
  require(device().current.value_or(number) == number, "a rank touched a second GPU");
  device().current = number;
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  *total = gpu_memory_bytes();
  *free = free_bytes();
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** address, std::size_t bytes) {
  if (fault_strikes("alloc")) {
    return cudaErrorMemoryAllocation;
  }
  require(bytes > 0, "cudaMalloc of 0 bytes gives a null pointer");
  for (cudaStream_t stream : current_device().streams) {
    require(!stream->capture, "cudaMalloc during a capture");
  }
  *address = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(*address != MAP_FAILED, "the double ran out of addresses");
  device().allocations[static_cast<std::byte*>(*address)].bytes.assign(bytes, kFreshMemory);
  return cudaSuccess;
}

// Like the real one, it waits for the whole device.
cudaError_t cudaFree(void* address) {
  require(!device().stalled, "cudaFree would never return");
  for (cudaStream_t stream : current_device().streams) {
    drain(stream);
  }
  const auto found = device().allocations.find(static_cast<std::byte*>(address));
  require(found != device().allocations.end(), "cudaFree of an address that is not allocated");
  require(!found->second.from_nccl, "cudaFree of ncclMemAlloc's memory");
  require(found->second.registrations == 0, "memory was freed while it was registered");
  require(found->second.graph_registrations == 0,
          "memory was freed while a communicator still had it registered for a graph");
  munmap(address, found->second.bytes.size());
  device().allocations.erase(found);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* address, int value, std::size_t bytes, cudaStream_t stream) {
  enqueue(stream, [=] { std::memset(backing(address, bytes), value, bytes); });
  return cudaSuccess;
}

// Host memory is touched late as well, so a buffer that is reused too early shows.
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  enqueue(stream, [=] {
    std::memcpy(kind == cudaMemcpyDeviceToHost ? to : backing(to, bytes),
                kind == cudaMemcpyHostToDevice ? from : backing(from, bytes), bytes);
    device().clock_us += kind == cudaMemcpyDeviceToDevice ? kCopyMicroseconds : 0;
  });
  return cudaSuccess;
}

cudaError_t cudaProfilerStart() {
  report_profiler("started");
  return cudaSuccess;
}

cudaError_t cudaProfilerStop() {
  report_profiler("stopped");
  return cudaSuccess;
}
