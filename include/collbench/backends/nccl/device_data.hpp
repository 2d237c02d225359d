#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "collbench/backends/nccl/cuda_handles.hpp"
#include "collbench/backends/nccl/kernel_bodies.hpp"
#include "collbench/core/plan/backend.hpp"
#include "collbench/core/plan/storage.hpp"

namespace collbench {

// Fills and checks device memory with kernels. Only a count and one wrong element come back.
// Both calls block on the stream, so no collective may be pending on it.
class DeviceData {
 public:
  DeviceData();

  void fill(std::span<const Region> regions, const Storage& storage, cudaStream_t stream);
  CheckResult check(std::span<const Region> regions, const Storage& storage, cudaStream_t stream);

 private:
  // Calls `launch` with each table of pieces, once it is on the device.
  template <typename Launcher>
  void for_each_table(std::span<const Region> regions, const Storage& storage, cudaStream_t stream,
                      Launcher launch);

  DeviceMemory device_pieces_;
  DeviceMemory device_tally_;
  std::vector<Piece> pieces_;
  std::vector<std::size_t> region_of_piece_;
};

}  // namespace collbench
