// The time of one collective on a job of some size, from curves of other sizes.
#pragma once

#include <span>

#include "collbench/core/workload/collective.hpp"
#include "collbench/tools/analysis/curve.hpp"

namespace collbench {

class Scaling {
 public:
  // The curves are in the order of their ranks, which the first has no more of than the job. They
  // must outlive it.
  Scaling(CollectiveId collective, std::span<const Curve> curves, int ranks);

  Estimate estimate(double bytes) const;

  // Those that bear on the job.
  std::span<const Curve> curves() const { return curves_; }
  // The one or two that a time is read from.
  std::span<const Curve> nearest_curves() const;
  bool extrapolates() const { return ranks_ > curves_.back().ranks(); }

 private:
  double time_beyond(std::span<const Curve> known, int ranks, double bytes) const;
  double hold_out_error(double bytes) const;
  // The top of the range where there is only one curve.
  double untested_high_us(double time_us) const;

  CollectiveId collective_;
  std::span<const Curve> curves_;
  int ranks_;
};

}  // namespace collbench
