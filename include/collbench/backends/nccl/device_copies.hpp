#pragma once

#include <cstddef>
#include <unordered_map>

#include "collbench/backends/nccl/cuda_handles.hpp"
#include "collbench/core/plan/plan.hpp"
#include "collbench/core/plan/storage.hpp"

namespace collbench {

// Runs each Copy of a plan as one kernel launch, from a table of pieces on the device.
class DeviceCopies {
 public:
  // Throws OutOfMemory. The stream is idle when it returns.
  DeviceCopies(const Plan& plan, const Storage& storage, cudaStream_t stream);

  // Uploads the buffers' addresses. Call it whenever they have been reallocated.
  void follow_buffers(cudaStream_t stream) const;

  void enqueue(const Copy& copy, cudaStream_t stream) const;

 private:
  struct Share {
    std::size_t first = 0;
    std::size_t pieces = 0;
  };

  const Storage& storage_;
  std::unordered_map<const Copy*, Share> shares_;
  DeviceMemory table_;
  DeviceMemory starts_;
};

}  // namespace collbench
