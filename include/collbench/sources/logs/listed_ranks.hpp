// What the device lines of an nccl-tests table say about its ranks. People often trim these lines.
#pragma once

#include <vector>

#include "collbench/sources/logs/log_table.hpp"

namespace collbench {

// Adds the ranks between two listed ones of one host, where their GPUs' numbers leave room for just
// those: ranks 0 and 7 on GPUs 0 and 7 of a host imply ranks 1 to 6 there.
void restore_trimmed_devices(LogTable& table);

// The ranks of rank 0's group, or none if the list has gaps.
std::vector<RankInfo> listed_ranks(const LogTable& table);

// Whether NCCL_TESTS_SPLIT divided the job into groups.
bool is_split(const LogTable& table);

// One more than the highest rank that is listed.
int least_job_ranks(const LogTable& table);

}  // namespace collbench
