#pragma once

#include <cstdint>
#include <memory>
#include <set>

#include "collbench/backends/nccl/cublas.hpp"
#include "collbench/backends/nccl/cuda_handles.hpp"

namespace collbench {

// A stream that multiplies float16 matrices, as a linear layer of width 4096 does. A slice is 128
// tokens.
class ComputeLane {
 public:
  static constexpr std::uint64_t kBytes = 96U << 20U;

  // Throws OutOfMemory.
  explicit ComputeLane(int rank);

  cudaStream_t stream() const { return stream_.get(); }

  void enqueue(std::uint64_t slices) const;

  // cuBLAS loads a kernel at its first use, which can wait for all that runs on the GPU.
  void warm_up(std::uint64_t slices);

 private:
  void multiply(std::uint64_t slices) const;

  CublasLibrary cublas_ = load_cublas();
  Stream stream_;
  DeviceMemory matrices_;  // The weights, the inputs and the outputs.
  std::unique_ptr<CublasLibrary::Context, decltype(CublasLibrary::destroy)> handle_;
  std::set<std::uint64_t> warm_sizes_;
};

}  // namespace collbench
