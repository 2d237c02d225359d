#pragma once

#include <mpi.h>
#include <nccl.h>

#include <cstddef>
#include <list>
#include <memory>
#include <span>

// NOLINTNEXTLINE(readability-identifier-naming): NCCL's handle points to this.
struct ncclComm {
  MPI_Comm mpi = MPI_COMM_NULL;
  int rank = 0;
  int ranks = 0;
  ncclResult_t async_error = ncclSuccess;
  bool connected = false;
  bool knows_launch_order = false;
  bool ever_captured = false;
  // Work that is queued or captured holds a copy.
  std::shared_ptr<int> in_use = std::make_shared<int>();
  std::list<std::span<std::byte>> registered;
  std::size_t window_bytes_ever = 0;
};

namespace gpu_double {

// Memory from ncclMemAlloc is there to be registered, so using it unregistered is a mistake.
void require_registered(ncclComm_t comm, const void* address, std::size_t bytes);

}  // namespace gpu_double
