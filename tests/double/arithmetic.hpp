#pragma once

// NCCL's reductions, in CUDA's own small floats.

#include <nccl.h>

#include "transport.hpp"

namespace gpu_double {

// Named by number, since older headers lack them.
inline constexpr int kFloat8E4M3 = 10;
inline constexpr int kFloat8E5M2 = 11;

std::size_t element_bytes(ncclDataType_t type);

// Reduces equal blocks, one from each rank, rounding after each step as a GPU would.
Bytes reduce_blocks(const Bytes& blocks, int ranks, ncclDataType_t type, ncclRedOp_t op);

}  // namespace gpu_double
