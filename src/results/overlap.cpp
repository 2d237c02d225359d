#include "collbench/results/overlap.hpp"

#include <algorithm>

#include "collbench/results/statistics.hpp"

namespace collbench {

std::optional<OverlapFigures> overlap_figures(const Measurement& measurement) {
  if (!measurement.overlap) {
    return std::nullopt;
  }
  const Overlap& alone = *measurement.overlap;
  OverlapFigures figures{median(alone.comm_samples_us), median(alone.compute_samples_us)};
  // A negative value is only noise. One above comm_us is real: overlapping made it worse.
  figures.exposed_us = std::max(0.0, median(measurement.samples_us) - figures.compute_us);
  if (figures.comm_us > 0) {
    figures.hidden_percent = 100 * std::max(0.0, 1 - figures.exposed_us / figures.comm_us);
  }
  if (alone.computing_us > 0) {
    figures.compute_slowdown = measurement.computing_us / alone.computing_us;
  }
  return figures;
}

}  // namespace collbench
