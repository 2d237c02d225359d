// The time of one collective on a job of some size, from curves of other sizes.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "collbench/core/workload/collective.hpp"
#include "collbench/tools/analysis/curve.hpp"

namespace collbench {

struct JobSize {
  int ranks = 1;
  std::optional<int> nodes;
};

class Scaling {
 public:
  // Keeps the curves that bear on that job. Throws InputError if they cannot predict it.
  Scaling(CollectiveId collective, std::vector<Curve> curves, JobSize job);

  Estimate estimate(double bytes) const;

  // By their ranks.
  const std::vector<Curve>& curves() const { return curves_; }
  // The one or two that a time is read from.
  std::span<const Curve> nearest_curves() const;
  std::optional<int> nodes() const { return job_.nodes; }

 private:
  void keep_comparable_curves();
  double time_beyond(std::span<const Curve> known, int ranks, double bytes) const;
  double hold_out_error(double bytes) const;

  CollectiveId collective_;
  std::vector<Curve> curves_;
  JobSize job_;
};

}  // namespace collbench
