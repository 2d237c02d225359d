#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collbench/nccl/library.hpp"
#include "collbench/plan/plan.hpp"

namespace collbench {

// The cause and the fix if this NCCL cannot run the plan. `oldest_gpu` is 80 for sm_80.
std::optional<std::string> why_nccl_cannot(const Plan& plan, const NcclLibrary& nccl,
                                           int oldest_gpu);

inline constexpr const char* kLaunchOrderVariable = "NCCL_LAUNCH_ORDER_IMPLICIT";

// `oldest_driver` is 12030 for CUDA 12.3. `several_lanes` is about the whole run.
std::vector<std::string> nccl_caveats(const Plan& plan, const NcclLibrary& nccl, int oldest_driver,
                                      bool several_lanes);

}  // namespace collbench
