#include "collbench/results/overlap.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "collbench/results/figure.hpp"
#include "collbench/results/statistics.hpp"

namespace collbench {

std::optional<OverlapFigures> overlap_figures(const Measurement& measurement) {
  if (!measurement.overlap) {
    return std::nullopt;
  }
  const Overlap& alone = *measurement.overlap;
  OverlapFigures figures{median(alone.comm_samples_us), median(alone.compute_samples_us)};
  // Below zero is only noise. Above comm_us is real: overlapping made it worse.
  figures.exposed_us = std::max(0.0, median(measurement.samples_us) - figures.compute_us);
  if (figures.comm_us > 0) {
    figures.hidden_percent = 100 * std::max(0.0, 1 - figures.exposed_us / figures.comm_us);
  }
  if (alone.computing_us > 0) {
    figures.compute_slowdown = measurement.computing_us / alone.computing_us;
  }
  return figures;
}

double communication_us(const Measurement& measurement) {
  return median(measurement.overlap ? measurement.overlap->comm_samples_us
                                    : measurement.samples_us);
}

std::string overlap_text(const Measurement& measurement) {
  const auto figures = overlap_figures(measurement);
  if (!figures) {
    return "";
  }
  const auto shown = [](std::optional<double> value, int decimals, std::string_view unit) {
    return value ? fmt::format("{:.{}f}{}", *value, decimals, unit) : kUndefined;
  };
  return fmt::format(
      "  overlap: communication alone {} us, compute alone {} us, together {} us\n"
      "           exposed {} us, hidden {}, compute slowdown {}\n",
      figure(figures->comm_us), figure(figures->compute_us), figure(median(measurement.samples_us)),
      figure(figures->exposed_us), shown(figures->hidden_percent, 0, "%"),
      shown(figures->compute_slowdown, 2, "x"));
}

}  // namespace collbench
