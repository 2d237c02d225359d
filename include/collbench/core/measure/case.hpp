#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

#include "collbench/core/case/case.hpp"
#include "collbench/core/plan/plan.hpp"
#include "collbench/results/result.hpp"

namespace collbench {

// A plan with all of the case's calls, for asking a back end whether it can run them. It is the
// same on every rank.
Plan plan_to_screen(const Case& spec, const Workload& workload, BufferRules rules);

// The cause and the fix if no back end can run the case.
std::optional<std::string> why_impossible(const Case& spec, const Workload& workload);

// How often each case is launched.
struct Schedule {
  std::uint64_t warmups = 5;
  std::optional<std::uint64_t> repeats;  // Adaptive if empty.
  std::uint64_t fewest_repeats = 10;     // When adaptive.
  double min_time_seconds = 0.1;
  std::uint64_t checks = 1;  // Validated launches before the timed repeats, and as many after.
  bool profile = false;
  bool per_rank = false;
};

// Ends one case. It is thrown on every rank at once, so the next case can still run.
struct CaseFailure : std::runtime_error {
  explicit CaseFailure(Failure cause)
      : std::runtime_error(cause.reason), failure(std::move(cause)) {}

  Failure failure;
};

}  // namespace collbench
