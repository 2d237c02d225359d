#pragma once

#include <optional>

#include "collbench/results/derived_json.hpp"
#include "collbench/sources/logs/log_table.hpp"

namespace collbench {

// What the user says of a log.
struct ImportHints {
  std::optional<CollectiveId> collective;
  std::optional<int> ranks;
  std::optional<int> nodes;
};

// Throws InputError with the cause alone.
DerivedRun import_log(BenchmarkLog log, const ImportHints& hints);

}  // namespace collbench
