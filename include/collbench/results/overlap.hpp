#pragma once

#include <optional>

#include "collbench/results/result.hpp"

namespace collbench {

struct OverlapFigures {
  double comm_us = 0;
  double compute_us = 0;
  double exposed_us = 0;  // What the communication adds to the compute.
  std::optional<double> hidden_percent;
  std::optional<double> compute_slowdown;  // 1 for none.
};

// Nothing without --overlap.
std::optional<OverlapFigures> overlap_figures(const Measurement& measurement);

}  // namespace collbench
