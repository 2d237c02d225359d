#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collbench/backends/nccl/library.hpp"
#include "collbench/core/plan/plan.hpp"

namespace collbench {

// The cause and the fix if this NCCL cannot run the plan. `oldest_gpu` is 80 for sm_80.
std::optional<std::string> why_nccl_cannot(const Plan& plan, const NcclLibrary& nccl,
                                           int oldest_gpu);

// Why this NCCL runs some of the plan with its ordinary kernels, whatever the GPUs.
std::optional<std::string> why_no_symmetric_kernel(const Plan& plan, const NcclLibrary& nccl);

// `oldest_driver` is 12030 for CUDA 12.3. `several_lanes` is about the whole run.
std::vector<std::string> nccl_caveats(const Plan& plan, const NcclLibrary& nccl, int oldest_driver,
                                      bool several_lanes);

}  // namespace collbench
