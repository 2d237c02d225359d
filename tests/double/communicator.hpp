#pragma once

#include <mpi.h>
#include <nccl.h>

#include <cstddef>
#include <list>
#include <memory>
#include <set>
#include <span>

#include "device.hpp"
#include "nccl_tuning.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): NCCL's handle points to this.
struct ncclComm {
  MPI_Comm mpi = MPI_COMM_NULL;
  int rank = 0;
  int ranks = 0;
  gpu_double::Tuning tuning;
  ncclResult_t async_error = ncclSuccess;
  bool connected = false;
  bool knows_launch_order = false;
  bool ever_captured = false;
  // Work that is queued or captured holds a copy.
  std::shared_ptr<int> in_use = std::make_shared<int>();
  std::list<std::span<std::byte>> registered;
  std::size_t window_bytes_ever = 0;
  std::set<gpu_double::Allocation*> registered_for_graphs;
  std::set<int> peers;
};

namespace gpu_double {

// What NCCL checks and notes of a buffer that a call is given.
void use_buffer(ncclComm_t comm, const void* address, std::size_t bytes, cudaStream_t stream);

}  // namespace gpu_double
