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

// The same, with the name of the log's file among the result's context.
Run import_log(BenchmarkLog log, const ImportHints& hints, const std::string& path);

// Why the log's run ended before its first row. It is empty if that is not what happened.
std::string early_death(const BenchmarkLog& log);

}  // namespace collbench
