#pragma once

#include "collbench/results/record.hpp"
#include "collbench/sources/logs/log_table.hpp"

namespace collbench {

// What the user's flags say about a log.
struct ImportHints {
  std::optional<CollectiveId> collective;
  std::optional<int> ranks;
  std::optional<int> nodes;
};

// Throws InputError without the file's name.
Run import_log(BenchmarkLog log, const ImportHints& hints);

}  // namespace collbench
