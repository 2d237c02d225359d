#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "collbench/core/measure/runner.hpp"

namespace collbench {

// The fewest rounds that can tell a difference from noise with 95% confidence.
inline constexpr std::uint64_t kComparisonRounds = 6;
// A search's winner gets more, so that two outliers cannot hide a gain.
inline constexpr std::uint64_t kConfirmationRounds = 12;

// Collective. Measures the cases in interleaved rounds, so that drift hits all alike. The rounds
// share the schedule's repeats or time. A lone case is measured in one go.
std::vector<CaseRecord> interleave(Runner& runner, std::span<const Case* const> cases,
                                   const Schedule& schedule, std::uint64_t rounds);

// The same, and it ranks them. With --overlap, each case's two halves take turns too.
std::vector<CaseRecord> compare(Runner& runner, std::span<const Case* const> cases,
                                const Schedule& schedule, std::uint64_t rounds = kComparisonRounds);

}  // namespace collbench
