#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "collbench/runtime/watchdog/progress.hpp"

namespace collbench {

// What a rank's watchdog says of its main thread.
struct Position {
  std::uint64_t steps = 0;
  double quiet_seconds = 0;
  Point point = Point::none;
  bool uses_cpu = false;  // A rank that waits in MPI or for a GPU polls.
};

struct Answer {
  Position position;
  std::string phase;
};

// By rank, and empty for one that did not answer.
using RollCall = std::vector<std::optional<Answer>>;

// "rank 1 (host-2) and rank 3 (host-4)". A long list is cut short, and gives its hosts.
std::string name_ranks(std::span<const int> ranks, std::span<const std::string> hosts);

// The phase, the ranks that hold the job up, and what to try. At least one rank has answered.
std::string explain_stall(const RollCall& answers, std::span<const std::string> hosts);

// The same after the run, when a rank that does not answer may simply have finished.
std::string explain_shutdown(const RollCall& answers, std::span<const std::string> hosts);

// Whether all ranks answer and are busy, and the last is inside a batch, which may only be slow.
bool may_be_a_slow_batch(const RollCall& answers);

}  // namespace collbench
