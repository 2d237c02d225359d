#pragma once

#include <string_view>

#include "collbench/backends/nccl/library.hpp"
#include "collbench/core/plan/plan.hpp"
#include "collbench/core/plan/storage.hpp"

namespace collbench {

struct NcclTarget {
  const NcclLibrary& nccl;
  ncclComm_t comm;
  cudaStream_t stream;
};

// Uses NCCL's own call where the loaded version has one, and else a group of simpler ones.
void enqueue_call(const Call& call, const Storage& storage, const NcclTarget& target);

// The NCCL function, or group of functions, that enqueue_call uses for the operation.
std::string_view nccl_call_name(const Operation& operation, const NcclLibrary& nccl);

}  // namespace collbench
