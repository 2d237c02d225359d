#pragma once

#include <vector>

#include "collbench/core/case/case.hpp"
#include "collbench/core/plan/backend.hpp"
#include "collbench/results/result.hpp"
#include "collbench/runtime/ranks/group.hpp"

namespace collbench {

// A case, and what its turns have measured so far. The times beside `record` are this rank's.
struct Candidate {
  explicit Candidate(const Case* of);

  void add_repeat(const Timing& timing, std::vector<double> marks);

  // Collective over the world. Completes the record and moves it out, so call it only once.
  CaseRecord finish(const Group& group);

  const Case* spec;
  CaseRecord record;
  std::vector<Timing> timings;
  std::vector<std::vector<double>> marks_us;  // Of a step, for each repeat.
  double own_first_us = 0;
};

}  // namespace collbench
