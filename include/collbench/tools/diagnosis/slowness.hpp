// Transfers that take longer than a benchmark, or the job's other groups, say that they should.
#pragma once

#include "collbench/tools/diagnosis/diagnosis.hpp"

namespace collbench {

// Under this size a call's time is mostly its start-up, which says little of the network.
inline constexpr double kSmallCallBytes = 256 << 10;

bool is_large(const CallKind& kind);
// The ranks on which a kind of large call is slow.
std::vector<CallKind::OnRank> slow_ranks_of(const CallKind& kind);

// The exposed time by which the wanted kinds' transfers exceed their due, in a step.
struct Slowness {
  Slowness(const Diagnosis& diagnosis, const std::function<bool(const CallKind&)>& is_wanted);

  double cost_us = 0;                         // On the slowest rank.
  std::map<const CallKind*, double> by_kind;  // The sum over the ranks.
  std::string text;                           // Describes the worst kind, if there is any.
};

}  // namespace collbench
