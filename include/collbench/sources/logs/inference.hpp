// Which collective a table timed, and on how many ranks.
#pragma once

#include <optional>
#include <vector>

#include "collbench/base/errors.hpp"
#include "collbench/base/text.hpp"
#include "collbench/sources/logs/listed_ranks.hpp"
#include "collbench/sources/logs/log_table.hpp"

namespace collbench {

// The log does not say something that a flag of `collbench import` can.
struct MissingHint : InputError {
  MissingHint(const std::string& why, const std::string& what)
      : InputError("{}; give {}", why, what), cause(why), flag(what) {}

  // For a command that has no such flag.
  std::string import_advice(const std::string& path) const {
    return fmt::format("{}; run `collbench import {} {} -o FILE.json`, and give that file", cause,
                       readable(shell_join({path})), flag);
  }

  std::string cause;
  std::string flag;
};

// These throw InputError with the cause and the flag to give.
int settle_ranks(const LogTable& table, std::optional<int> given);
// The collectives whose tests could have printed this table. There is at least one.
std::vector<CollectiveId> possible_collectives(const LogTable& table, int ranks);

}  // namespace collbench
