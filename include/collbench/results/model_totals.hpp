// What the units of --model add up to.
#pragma once

#include "collbench/results/record.hpp"

namespace collbench {

// One pass over all of a model's units, launched in one way.
struct ModelTotal {
  CaseId id;  // Its layout has the model's name and no sizes; its bytes are those of all units.
  std::size_t repetition = 0;
  std::uint64_t units = 0;
  double time_us = 0;  // The sum of their latencies, which is not itself a measurement.
};

// Only those whose every unit was measured.
std::vector<ModelTotal> model_totals(const Run& run);

// A line for each, or one that says why there is none. Nothing without --model.
std::vector<std::string> model_total_lines(const Run& run);

}  // namespace collbench
