#pragma once

#include <optional>
#include <string>

#include "collbench/nccl/library.hpp"
#include "collbench/plan/plan.hpp"

namespace collbench {

// The cause and the fix if this NCCL cannot run the plan. `oldest_gpu` is 80 for sm_80.
std::optional<std::string> why_nccl_cannot(const Plan& plan, const NcclLibrary& nccl,
                                           int oldest_gpu);

std::optional<std::string> nccl_caveat(const Plan& plan, const NcclLibrary& nccl);

}  // namespace collbench
