#include "collbench/tools/analysis/scaling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "collbench/base/errors.hpp"

namespace collbench {
namespace {

// The error that is assumed if only one rank count was measured. docs/predict.md justifies it.
constexpr double kUntestedFactor = 2;

double doublings(double from, double to) {
  return std::log2(to / from);
}

int divided_up(int ranks, int parts) {
  return (ranks + parts - 1) / parts;
}

bool spans_nodes(const Curve& curve) {
  return curve.nodes() > 1;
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

Scaling::Scaling(CollectiveId collective, std::vector<Curve> curves, JobSize job)
    : collective_(collective), curves_(std::move(curves)), job_(job) {
  std::ranges::stable_sort(curves_, {}, &Curve::ranks);
  const auto is_exact = [&](const Curve& curve) {
    return curve.ranks() == job_.ranks &&
           (!job_.nodes || !curve.nodes() || curve.nodes() == job_.nodes);
  };
  const auto exact = std::ranges::count_if(curves_, is_exact);
  if (exact > 1) {
    throw InputError(
        "the sweeps have {} ranks on different numbers of nodes; choose one with "
        "--nodes, or give fewer files",
        job_.ranks);
  }
  if (exact == 1) {
    std::erase_if(curves_, std::not_fn(is_exact));
    job_.nodes = curves_.front().nodes();
  } else {
    keep_comparable_curves();
  }
}

void Scaling::keep_comparable_curves() {
  std::erase_if(curves_, [](const Curve& curve) { return curve.ranks() == 1; });
  if (curves_.empty() || job_.ranks == 1) {
    throw InputError(
        "one rank communicates nothing, so it says nothing of other counts, nor they of it; run "
        "the sweep on two ranks or more");
  }
  if (std::ranges::any_of(curves_, [](const Curve& curve) { return !curve.nodes(); })) {
    throw InputError(
        "a sweep does not say on how many nodes it ran, which matters for other rank counts; "
        "import it with --nodes N");
  }
  const Curve& largest = curves_.back();
  const int for_node = divided_up(largest.ranks(), *largest.nodes());
  const int nodes = job_.nodes.value_or(divided_up(job_.ranks, for_node));
  if (nodes > 1 && std::ranges::none_of(curves_, spans_nodes)) {
    throw InputError(
        "the sweeps ran on one node, with up to {} ranks, and say nothing of the network between "
        "nodes; add a sweep on two nodes or more{}",
        largest.ranks(), job_.nodes ? "" : ", or give --nodes 1 if one node holds all the ranks");
  }
  // Each rank's share of the network depends on how many share a node.
  const int wanted_for_node = job_.nodes ? divided_up(job_.ranks, nodes) : for_node;
  std::erase_if(curves_, [&](const Curve& curve) {
    return nodes == 1 ? spans_nodes(curve)
                      : !spans_nodes(curve) ||
                            divided_up(curve.ranks(), *curve.nodes()) != wanted_for_node;
  });
  const auto is_repeat = [](const Curve& a, const Curve& b) { return a.ranks() == b.ranks(); };
  curves_.erase(std::unique(curves_.begin(), curves_.end(), is_repeat), curves_.end());
  if (curves_.empty() || curves_.front().ranks() > job_.ranks) {
    throw InputError(
        "no sweep has {} ranks or fewer {}; run one on as many ranks as you want to predict",
        job_.ranks,
        nodes == 1 ? "on one node"
                   : fmt::format("on several nodes, with {} on each", wanted_for_node));
  }
  job_.nodes = nodes;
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
  const std::span<const Curve> known = std::span(curves_).first(curves_.size() - 1);
  const double centre = std::clamp(bytes, held.points().front().bytes, held.points().back().bytes);
  double error = Curve::kLeastError;
  for (double size = centre / kNear; size <= centre * kNear; size *= 2) {
    if (held.covers(size)) {
      error = std::max(
          error, std::abs(std::log(time_beyond(known, held.ranks(), size) / held.time_at(size))));
    }
  }
  return error * std::max(1.0, doublings(held.ranks(), job_.ranks) /
                                   doublings(known.back().ranks(), held.ranks()));
}

std::span<const Curve> Scaling::nearest_curves() const {
  const auto above = std::ranges::lower_bound(curves_, job_.ranks, {}, &Curve::ranks);
  const bool has_above = above != curves_.end();
  return {has_above && above->ranks() == job_.ranks ? above : above - 1,
          has_above ? above + 1 : above};
}

Estimate Scaling::estimate(double bytes) const {
  const Curve& below = nearest_curves().front();
  const Curve& above = nearest_curves().back();
  const Estimate known = below.estimate(bytes);
  if (below.ranks() == job_.ranks) {
    return known;
  }
  if (&above != &below) {
    const Estimate larger = above.estimate(bytes);
    const double share =
        doublings(below.ranks(), job_.ranks) / doublings(below.ranks(), above.ranks());
    return {std::lerp(known.time_us, larger.time_us, share), std::min(known.low_us, larger.low_us),
            std::max(known.high_us, larger.high_us), Basis::between_ranks};
  }
  const double time = time_beyond(curves_, job_.ranks, bytes);
  const double growth = time / known.time_us;
  const bool can_hold_out = curves_.size() > 1;
  Estimate estimate{time, known.low_us * growth, known.high_us * growth,
                    can_hold_out ? Basis::beyond_ranks : Basis::beyond_one_count};
  estimate.allow_error(can_hold_out ? hold_out_error(bytes) : std::log(kUntestedFactor));
  // However large that error is, more ranks are not much faster than every smaller job.
  double fastest = known.low_us;
  for (const Curve& curve : curves_) {
    fastest = std::min(fastest, curve.time_at(bytes));
  }
  estimate.low_us = std::max(estimate.low_us, fastest / kUntestedFactor);
  return estimate;
}

}  // namespace collbench
