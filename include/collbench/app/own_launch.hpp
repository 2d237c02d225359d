#pragma once

// -g N: where nccl-tests drives N GPUs from one process, we start a rank for each.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "collbench/app/options.hpp"

namespace collbench {

// Replaces this process with the build's launcher, which runs the command on a rank for each
// GPU of -g and -t. It returns only if that fails, with the cause and the fix.
std::string start_own_ranks(const Options& options, const std::vector<std::string>& command);

// The launcher, if that is how this rank was started.
std::optional<std::string> own_launcher();

// Under any other launcher, throws InputError with the command that starts a rank for each GPU.
void require_one_gpu_each(std::uint64_t gpus_in_a_process, const std::vector<std::string>& command,
                          int job_ranks);

}  // namespace collbench
