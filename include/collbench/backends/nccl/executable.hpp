#pragma once

#include <memory>

#include "collbench/backends/nccl/arena.hpp"
#include "collbench/core/plan/backend.hpp"

namespace collbench {

std::unique_ptr<Executable> make_nccl_executable(const Plan& plan, NcclArena& arena);

}  // namespace collbench
