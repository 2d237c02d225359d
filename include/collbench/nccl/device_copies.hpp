#pragma once

#include <cstddef>
#include <unordered_map>
#include <vector>

#include "collbench/nccl/copy_piece.hpp"
#include "collbench/nccl/cuda_handles.hpp"
#include "collbench/plan/plan.hpp"
#include "collbench/plan/storage.hpp"

namespace collbench {

// Runs each Copy of a plan as one kernel launch, from a table of pieces on the device.
class DeviceCopies {
 public:
  // Throws OutOfMemory.
  explicit DeviceCopies(const Plan& plan);

  // Before the first launch, and again whenever buffers have moved.
  void upload(const Storage& storage, cudaStream_t stream);

  void enqueue(const Copy& copy, cudaStream_t stream) const;

 private:
  struct Share {
    std::size_t first = 0;
    std::size_t pieces = 0;
    std::uint64_t piece_bytes = 0;
  };

  std::unordered_map<const Copy*, Share> shares_;
  std::vector<CopyPiece> pieces_;
  DeviceMemory table_;
};

}  // namespace collbench
