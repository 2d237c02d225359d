// The order of a step's actions: with marks to time them, or with compute and the waits around it.
#pragma once

#include <vector>

#include "collbench/core/plan/plan.hpp"
#include "collbench/core/workload/training_step.hpp"

namespace collbench {

// The plan already has its parts, unless it only computes.
void add_step_script(Plan& plan, const TrainingStep& step, std::uint64_t compute_slices);

// What runs between a mark and the one before it.
struct MarkedWork {
  std::size_t row = 0;
  bool is_copy = false;

  bool operator==(const MarkedWork&) const = default;
};

// One for each mark of that rank's plan.
std::vector<MarkedWork> marked_work(const TrainingStep& step, int rank);

}  // namespace collbench
