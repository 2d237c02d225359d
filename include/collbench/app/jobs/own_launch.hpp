// -g N: where nccl-tests drives N GPUs from one process, we start a rank for each.
#pragma once

#include <optional>
#include <string>

#include "collbench/app/options/request.hpp"

namespace collbench {

// Replaces this process with the launcher that the build found, which runs the same command on a
// rank for each GPU. It returns only if that fails, with the cause and the fix.
std::string start_own_ranks(const Request& request);

// The launcher's path, if this rank was started in that way.
std::optional<std::string> own_launcher();

// Under any other launcher, -g is an InputError that gives the command to use in its place.
void require_one_gpu_each(const Request& request, int job_ranks);

}  // namespace collbench
