#include "collbench/tools/analysis/sweep_match.hpp"

#include <bit>
#include <cmath>

#include "collbench/base/text.hpp"
#include "collbench/core/workload/sizes.hpp"

namespace collbench {
namespace {

// The factors by which a derived time may be off. docs/predict.md justifies them.
constexpr double kFewerRanksFactor = 1.5;
constexpr double kOtherTrafficFactor = 2;  // Another collective, or other groups on the same nodes.
constexpr double kGainOfAHalving = 0.5;  // A smaller job may also avoid a slow tier of the network.

constexpr std::array kRings{CollectiveId::allgather, CollectiveId::reducescatter,
                            CollectiveId::allreduce};
// Inside a node these reach a like bus bandwidth. All-reduce is last, as a switch may speed it up.
constexpr std::array kInANode{CollectiveId::allgather, CollectiveId::reducescatter,
                              CollectiveId::alltoall, CollectiveId::sendrecv,
                              CollectiveId::allreduce};

bool is_all_to_all(CollectiveId id) {
  return id == CollectiveId::alltoall || id == CollectiveId::alltoallv;
}

// The bytes on the busiest path for each byte of a call: a rank's links inside a node, and else the
// NICs of a node, which all its groups share.
double path_load(CollectiveId id, GroupShape shape, int node_ranks) {
  const double bus_factor = describe(id).bus_factor(shape.ranks);
  if (shape.nodes == 1) {
    return bus_factor;
  }
  if (is_all_to_all(id)) {
    return node_ranks * (1 - 1.0 / shape.nodes);
  }
  // The ring of each group leaves a node once.
  return bus_factor * node_ranks / shape.on_a_node;
}

// A rank may take a step for each block of a sharded tensor. Other collectives have trees.
double steps_of(CollectiveId id, int ranks) {
  return id == CollectiveId::sendrecv ? 1 : describe(id).sharded ? ranks : std::log2(2 * ranks);
}

// Counts settings such as another operation. The timing method and its depth do not count, but
// `across` does: the fastest rank's time is not the job's.
std::ptrdiff_t unusual_settings(const CaseId& id) {
  constexpr auto kUsual =
      std::to_array<std::string_view>({"timing", "depth", "groups", "job_ranks"});
  return std::ranges::count_if(id.settings, [&](const auto& setting) {
    return std::ranges::count(kUsual, setting.first) == 0;
  });
}

// The shape at which the series is read: its own groups on the wanted nodes, or its smallest job if
// that is larger. A ring shift needs no extrapolation. Nothing if it cannot speak for the shape.
std::optional<GroupShape> shape_to_read(const SweepSeries& series, const WantedSweep& wanted) {
  const GroupShape& shape = wanted.shape;
  const Curve& first = series.curves.front();
  if (!series.has_nodes() || first.ranks() == 1 || shape.ranks == 1) {
    const bool is_exact = std::ranges::count(series.curves, shape.ranks, &Curve::ranks) > 0;
    return is_exact && wanted.is_whole_job && series.settings->is_default("groups")
               ? std::optional(shape)
               : std::nullopt;
  }
  if (series.spans_nodes() != (shape.nodes > 1) ||
      (shape.nodes > 1 && series.busy_on_a_node != wanted.node_ranks)) {
    return std::nullopt;
  }
  const GroupShape same_nodes =
      shape.nodes == 1 || series.on_a_node == shape.on_a_node
          ? shape
          : GroupShape{shape.nodes * series.on_a_node, shape.nodes, series.on_a_node};
  const Curve& last = series.curves.back();
  const bool is_longer_shift = series.is_of(CollectiveId::sendrecv) &&
                               same_nodes.ranks > last.ranks() &&
                               wanted.latitude != Latitude::same_shape;
  const Curve& end = is_longer_shift ? last : first;
  return same_nodes.ranks >= first.ranks() && !is_longer_shift
             ? same_nodes
             : GroupShape{end.ranks(), *end.nodes(), divided_up(end.ranks(), *end.nodes())};
}

double doublings_between(int one, int other) {
  return std::abs(std::log2(static_cast<double>(one) / other));
}

// In doublings of the ranks, or what is thought as bad.
double shape_distance(const SweepMatch& match, GroupShape read, const WantedSweep& wanted) {
  constexpr double kNotExact = 0.5;
  constexpr double kOtherGroups = 2;
  constexpr double kFewerRanksWeight = 0.25;
  const auto nearest = match.scaling.nearest_curves();
  const double scaled = nearest.front().ranks() == read.ranks ? 0
                        : nearest.size() > 1
                            ? kNotExact
                            : kNotExact + doublings_between(nearest.front().ranks(), read.ranks);
  const bool ran_alone = match.series->busy_on_a_node < wanted.node_ranks && !wanted.is_whole_job;
  const bool has_other_groups = read.nodes > 1 && read.on_a_node != wanted.shape.on_a_node;
  return scaled + (ran_alone ? kNotExact / 2 : 0) + (has_other_groups ? kOtherGroups : 0) +
         (match.is_derived() ? kNotExact : 0) +
         kFewerRanksWeight * doublings_between(read.ranks, wanted.shape.ranks);
}

std::optional<SweepMatch> match_series(const SweepSeries& series, CollectiveId swept,
                                       const WantedSweep& wanted, bool on_gpus) {
  const GroupShape& shape = wanted.shape;
  const bool is_borrowed =
      swept != wanted.collective && !(is_all_to_all(swept) && is_all_to_all(wanted.collective));
  const auto read = shape_to_read(series, wanted);
  if (!read || (*read != shape && wanted.latitude == Latitude::same_shape)) {
    return std::nullopt;
  }
  SweepMatch match{&series, {swept, series.curves, read->ranks}};
  // A shift takes as long in a ring of any length, if as many ranks of a node use the network.
  const bool is_ring_shift = swept == CollectiveId::sendrecv;
  const bool has_other_groups = shape.nodes > 1 && read->on_a_node != shape.on_a_node;
  const bool needs_guess = is_ring_shift && shape.nodes > 1 && (is_borrowed || has_other_groups);
  if (is_borrowed || needs_guess || (*read != shape && !is_ring_shift)) {
    match.size_ratio = path_load(wanted.collective, shape, wanted.node_ranks) /
                       path_load(swept, *read, wanted.node_ranks);
    match.slower = is_borrowed || has_other_groups ? kOtherTrafficFactor : kFewerRanksFactor;
    match.faster =
        match.slower + kGainOfAHalving * std::max(0.0, std::log2(1.0 * read->ranks / shape.ranks));
    match.step_ratio = steps_of(wanted.collective, shape.ranks) / steps_of(swept, read->ranks);
  }
  if (!std::isnormal(match.size_ratio)) {
    return std::nullopt;  // One rank has no bandwidth to lend.
  }
  match.other_size_ratio = match.size_ratio;
  // A ring that leaves some ranks off the network does not show whether they have NICs of their
  // own. GPUs are taken to have them, and ranks in host memory to share one.
  if (needs_guess) {
    const double own_nics = is_borrowed ? match.size_ratio / read->on_a_node : 1;
    (on_gpus ? match.size_ratio : match.other_size_ratio) = own_nics;
  }
  const bool guesses = match.other_size_ratio != match.size_ratio;
  match.distance = {(is_borrowed ? 1 : 0) + (guesses ? 2 : 0), unusual_settings(*series.settings),
                    shape_distance(match, *read, wanted)};
  return match;
}

// The wanted collective first.
std::vector<CollectiveId> usable_collectives(const WantedSweep& wanted) {
  std::vector<CollectiveId> ids{wanted.collective};
  if (is_all_to_all(wanted.collective)) {
    append(ids, std::array{CollectiveId::alltoallv, CollectiveId::alltoall});
  }
  const auto borrow_among = [&](const auto& kindred) {
    if (wanted.latitude >= Latitude::kindred && std::ranges::count(kindred, ids.back()) > 0) {
      append(ids, kindred);
    }
  };
  // Over a network, an all-to-all can be far slower than a ring, but does tell the rate of sends.
  if (wanted.shape.nodes == 1) {
    borrow_among(kInANode);
  } else if (wanted.collective == CollectiveId::sendrecv) {
    borrow_among(std::array{CollectiveId::sendrecv, CollectiveId::alltoall});
  } else {
    borrow_among(kRings);
  }
  if (wanted.latitude == Latitude::any_collective) {
    append(ids, mapped(collectives(), &Collective::id));
  }
  return ids;
}

}  // namespace

std::string WantedSweep::text() const {
  return fmt::format("{} on {} {} {}", describe(collective).name, count_of(shape.ranks, "rank"),
                     shape.nodes > 1 ? "across" : "in", count_of(shape.nodes, "node"));
}

std::string WantedSweep::command(double bytes) const {
  constexpr std::uint64_t kUsualEnd = 1 << 30;
  const int side_by_side = is_whole_job ? 1 : node_ranks / shape.on_a_node;
  const std::string groups = side_by_side == 1  ? ""
                             : shape.nodes == 1 ? fmt::format(" --groups size:{}", shape.ranks)
                             : shape.on_a_node == 1
                                 ? " --groups rail"
                                 : fmt::format(" --groups stride:{}", side_by_side);
  return fmt::format(
      "bench_{}{} -b 1K -e {} -f 2 --timing pipelined on {} of {}", describe(collective).name,
      groups, format_bytes(std::bit_ceil(std::max(kUsualEnd, static_cast<std::uint64_t>(bytes)))),
      count_of(shape.nodes, "node"), count_of(side_by_side * shape.on_a_node, "rank"));
}

bool SweepMatch::has_size(bool (Curve::*holds)(double) const, double bytes) const {
  return std::ranges::all_of(scaling.nearest_curves(), [&](const Curve& curve) {
    return (curve.*holds)(bytes * size_ratio);
  });
}

Estimate SweepMatch::estimate(double bytes) const {
  Estimate estimate = scaling.estimate(bytes * size_ratio);
  if (!is_derived()) {
    return estimate;
  }
  if (other_size_ratio != size_ratio) {
    const Estimate other = scaling.estimate(bytes * other_size_ratio);
    estimate.low_us = std::min(estimate.low_us, other.low_us);
    estimate.high_us = std::max(estimate.high_us, other.high_us);
  }
  const double start_up = std::min(estimate.low_us, scaling.nearest_curves().front().start_up_us());
  const double change = start_up * (step_ratio - 1);
  return {estimate.time_us, (estimate.low_us + std::min(0.0, change)) / faster,
          (estimate.high_us + std::max(0.0, change)) * slower,
          std::max(estimate.basis, Basis::derived)};
}

std::vector<SweepMatch> match_sweeps(std::span<const SweepSeries> sweeps, const WantedSweep& wanted,
                                     bool on_gpus) {
  const std::vector<CollectiveId> usable = usable_collectives(wanted);
  const auto place_of = [&](const SweepSeries& series) {
    return std::ranges::find_if(usable, [&](CollectiveId id) { return series.is_of(id); });
  };
  std::vector<SweepMatch> matches;
  for (const SweepSeries& series : sweeps) {
    if (const auto swept = place_of(series); swept != usable.end()) {
      if (auto match = match_series(series, *swept, wanted, on_gpus)) {
        matches.push_back(std::move(*match));
      }
    }
  }
  std::ranges::stable_sort(matches, {}, [&](const SweepMatch& match) {
    const SweepSeries& series = *match.series;
    return std::tuple(match.distance, place_of(series), series.has_launch_gaps(),
                      series.settings->dtype != info(wanted.dtype).name,
                      series.settings->placement != name_of(wanted.placement),
                      -std::ssize(series.curves));
  });
  return matches;
}

MissingSweep missing_sweep(std::span<const SweepSeries> sweeps, const WantedSweep& wanted) {
  const auto own =
      filtered(sweeps, [&](const SweepSeries& series) { return series.is_of(wanted.collective); });
  const auto most_ranks = [](const SweepSeries& series) { return series.curves.back().ranks(); };
  const GroupShape& shape = wanted.shape;
  const std::string size = wanted.latitude == Latitude::same_shape
                               ? fmt::format("has {} ranks or fewer", shape.ranks)
                               : "ran";
  std::string cause;
  if (own.empty()) {
    cause =
        fmt::format("the results have no sweep of {}, which takes {} sizes or more of one tensor",
                    describe(wanted.collective).name, Curve::kFewestPoints);
  } else if (shape.ranks == 1 || std::ranges::max(mapped(own, most_ranks)) == 1) {
    cause = "one rank communicates nothing, so it says nothing of other counts, nor they of it";
  } else if (!std::ranges::all_of(own, &SweepSeries::has_nodes)) {
    cause = "a sweep does not say on how many nodes it ran; import it with --nodes N";
  } else if (shape.nodes == 1) {
    cause = fmt::format("no sweep {} on one node", size);
  } else if (std::ranges::none_of(own, &SweepSeries::spans_nodes)) {
    cause = fmt::format(
        "the sweeps ran on one node, with up to {} ranks, and say nothing of the network between "
        "nodes",
        std::ranges::max(mapped(own, most_ranks)));
  } else {
    cause = fmt::format("no sweep {} on several nodes, with {} on each", size, wanted.node_ranks);
  }
  return {fmt::format("cannot predict {}: {}; run {}", wanted.text(), cause, wanted.command()),
          wanted.command()};
}

}  // namespace collbench
