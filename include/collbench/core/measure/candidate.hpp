#pragma once

#include <optional>
#include <vector>

#include "collbench/core/measure/case.hpp"
#include "collbench/core/plan/backend.hpp"
#include "collbench/runtime/ranks/group.hpp"

namespace collbench {

// A case, and what its turns have measured so far. The times beside `measurement` are this rank's.
struct Candidate {
  const Case* spec = nullptr;
  std::optional<Failure> failure;
  Measurement measurement;
  std::vector<double> own_us;
  std::vector<double> launch_us;
  std::vector<double> computing_us;
  std::vector<std::vector<double>> marks_us;  // Of a step, for each repeat.
  double own_first_us = 0;

  void add_repeat(const Timing& timing, std::vector<double> marks);
};

// Collective over the world.
CaseResult result_from(Candidate candidate, const Group& group);

}  // namespace collbench
