#pragma once

// Moves the double's bytes between ranks. It shares no code with the MPI back end: everything is
// a broadcast, and sums use CUDA's own 16-bit types.

#include <mpi.h>
#include <nccl.h>

#include <cstddef>
#include <vector>

namespace gpu_double {

using Bytes = std::vector<std::byte>;

// Every rank's bytes, in rank order. All must give the same number.
Bytes exchange(MPI_Comm comm, const void* own, std::size_t bytes);

std::size_t element_bytes(ncclDataType_t type);

// Adds up blocks of `count` elements, rounding after each addition as a GPU would.
Bytes sum_blocks(const Bytes& blocks, std::size_t count, ncclDataType_t type);

}  // namespace gpu_double
