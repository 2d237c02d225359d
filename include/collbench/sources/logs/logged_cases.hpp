#pragma once

#include "collbench/sources/logs/log_table.hpp"

namespace collbench {

// What was run, whether the log or the user said so.
struct LoggedJob {
  CollectiveId collective = CollectiveId::allgather;
  int ranks = 1;
  std::optional<int> nodes;
};

// A case for each row and placement, named as `--compat nccl-tests` would name it.
std::vector<CaseRecord> cases_of(const LogTable& table, const LoggedJob& job);

}  // namespace collbench
