// Which collective a table timed, and on how many ranks.
#pragma once

#include <optional>
#include <vector>

#include "collbench/sources/logs/log_table.hpp"

namespace collbench {

// The ranks of rank 0's group, as far as the log lists them.
std::vector<RankInfo> listed_ranks(const LogTable& table);

// These throw InputError with the cause and the flag to give.
int settle_ranks(const LogTable& table, std::optional<int> given);
// The collectives whose tests could have printed this table. There is at least one.
std::vector<CollectiveId> possible_collectives(const LogTable& table, int ranks);

}  // namespace collbench
