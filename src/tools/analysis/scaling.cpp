#include "collbench/tools/analysis/scaling.hpp"

#include <algorithm>
#include <cmath>

namespace collbench {
namespace {

// The errors that are assumed if only one rank count was measured: the factor at one doubling of
// the ranks, and what each further doubling adds to it. docs/predict.md justifies them.
constexpr double kUntestedFactor = 2;
constexpr double kUntestedGrowth = 0.5;

double doublings(double from, double to) {
  return std::log2(to / from);
}

// How much the start-up time grows for each doubling: as it last did, or as a tree's depth would.
double start_up_growth(std::span<const Curve> known) {
  const Curve& last = known.back();
  if (known.size() == 1) {
    return last.start_up_us() / doublings(1, last.ranks());
  }
  const Curve& before = known[known.size() - 2];
  return std::max(0.0, last.start_up_us() - before.start_up_us()) /
         doublings(before.ranks(), last.ranks());
}

}  // namespace

Scaling::Scaling(CollectiveId collective, std::span<const Curve> curves, int ranks)
    : collective_(collective), curves_(curves), ranks_(ranks) {
  if (const auto exact = std::ranges::find(curves, ranks, &Curve::ranks); exact != curves.end()) {
    curves_ = {exact, 1};
  }
}

double Scaling::time_beyond(std::span<const Curve> known, int ranks, double bytes) const {
  const Curve& last = known.back();
  const double time = last.time_at(bytes);
  const double transfer = std::min(time, last.us_per_byte() * bytes);
  const double latency = time - transfer;
  const double more_start_up = start_up_growth(known) * doublings(last.ranks(), ranks);
  // Latency grows as the start-up time does, but a long transfer hides it.
  const double exposed = last.start_up_us() > 0 ? (latency - transfer) / last.start_up_us() : 0;
  const auto bus_factor = describe(collective_).bus_factor;
  return latency + more_start_up * std::max(1.0, exposed) +
         transfer * bus_factor(ranks) / bus_factor(last.ranks());
}

// The largest error near this size when the largest rank count is predicted from the others.
double Scaling::hold_out_error(double bytes) const {
  constexpr double kNear = 4;
  const Curve& held = curves_.back();
  const std::span<const Curve> known = curves_.first(curves_.size() - 1);
  const double centre = std::clamp(bytes, held.points().front().bytes, held.points().back().bytes);
  double error = Curve::kLeastError;
  for (double size = centre / kNear; size <= centre * kNear; size *= 2) {
    if (held.covers(size)) {
      error = std::max(
          error, std::abs(std::log(time_beyond(known, held.ranks(), size) / held.time_at(size))));
    }
  }
  return error * std::max(1.0, doublings(held.ranks(), ranks_) /
                                   doublings(known.back().ranks(), held.ranks()));
}

double Scaling::untested_high_us(double time_us) const {
  const Curve& only = curves_.front();
  const double factor = kUntestedFactor + kUntestedGrowth * (doublings(only.ranks(), ranks_) - 1);
  // A rank may take a step for each block of a sharded tensor, as it does in a ring.
  const double more_steps =
      describe(collective_).sharded ? static_cast<double>(ranks_) / only.ranks() - 1 : 0;
  return time_us * factor + only.start_up_us() * more_steps;
}

std::span<const Curve> Scaling::nearest_curves() const {
  const auto above = std::ranges::lower_bound(curves_, ranks_, {}, &Curve::ranks);
  const bool has_above = above != curves_.end();
  return {has_above && above->ranks() == ranks_ ? above : above - 1, has_above ? above + 1 : above};
}

Estimate Scaling::estimate(double bytes) const {
  const Curve& below = nearest_curves().front();
  const Curve& above = nearest_curves().back();
  const Estimate known = below.estimate(bytes);
  if (below.ranks() == ranks_) {
    return known;
  }
  if (&above != &below) {
    const Estimate larger = above.estimate(bytes);
    const double share = doublings(below.ranks(), ranks_) / doublings(below.ranks(), above.ranks());
    return {std::lerp(known.time_us, larger.time_us, share), std::min(known.low_us, larger.low_us),
            std::max(known.high_us, larger.high_us), Basis::between_ranks};
  }
  const double time = time_beyond(curves_, ranks_, bytes);
  const double growth = time / known.time_us;
  const bool can_hold_out = curves_.size() > 1;
  Estimate estimate{time, known.low_us * growth, known.high_us * growth,
                    can_hold_out ? Basis::beyond_ranks : Basis::beyond_one_count};
  estimate.allow_error(can_hold_out ? hold_out_error(bytes) : std::log(kUntestedFactor));
  if (!can_hold_out) {
    estimate.high_us = std::max(estimate.high_us, untested_high_us(time));
  }
  // However large that error is, more ranks are not much faster than every smaller job.
  double fastest = known.low_us;
  for (const Curve& curve : curves_) {
    fastest = std::min(fastest, curve.time_at(bytes));
  }
  estimate.low_us = std::max(estimate.low_us, fastest / kUntestedFactor);
  return estimate;
}

}  // namespace collbench
