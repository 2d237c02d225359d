#pragma once

#include "collbench/tools/analysis/run_set.hpp"

namespace collbench {

// The ways to launch one workload that a run has timed, and that never failed.
struct Contest {
  std::string workload;
  std::vector<const CaseLaunches*> candidates;  // Two or more, the fastest first.

  // Whether the noise leaves it open if the first is really faster than this one.
  bool is_tied_with(const CaseLaunches& other) const;
};

std::vector<Contest> contests_in(const RunSet& set);

// Such as "bucketed bucket:4M streams:2".
std::string way_of(const CaseId& id);

}  // namespace collbench
