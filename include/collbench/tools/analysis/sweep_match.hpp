// Which sweeps can time a collective on a group of some shape, and how a time is read from them.
#pragma once

#include "collbench/base/errors.hpp"
#include "collbench/tools/analysis/scaling.hpp"
#include "collbench/tools/analysis/sweeps.hpp"

namespace collbench {

// No sweep can predict a call.
struct MissingSweep : InputError {
  MissingSweep(const std::string& message, std::string to_run)
      : InputError(message), command(std::move(to_run)) {}

  // Such as "bench_alltoall --groups rail -b 1K -e 1G -f 2 --timing pipelined on 4 nodes of 8
  // ranks".
  std::string command;
};

// How far from the call a sweep may be.
enum class Latitude : std::uint8_t {
  same_shape,      // It may have fewer nodes, but must fill them alike.
  any_shape,       // It may have any groups, if they cross the network when the call does.
  kindred,         // It may also be of a collective that is known to reach a like bandwidth.
  any_collective,  // For calls that hardly matter.
};

// A kind of call. All groups of its shape run side by side, on nodes of `node_ranks` ranks.
struct WantedSweep {
  CollectiveId collective;
  GroupShape shape;
  int node_ranks = 1;
  DType dtype;
  Placement placement;
  Latitude latitude = Latitude::same_shape;
  bool is_whole_job = false;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the generated `< 0` for a pointer.
  auto operator<=>(const WantedSweep&) const = default;

  // Such as "allgather on 16 ranks across 2 nodes".
  std::string text() const;
  // The sweep that would measure it, up to these bytes or more.
  std::string command(double bytes = 0) const;
};

struct SweepMatch {
  const SweepSeries* series;
  Scaling scaling;
  // The sweep is read at this many times the call's bytes, where its busiest link carries as much.
  double size_ratio = 1;
  // The same if the other guess about the NICs is right. Only sends and receives need a guess.
  double other_size_ratio = 1;
  // By these factors the call may be faster and slower. They are 1 for a sweep of the call itself.
  double faster = 1;
  double slower = 1;
  // The call may take this many times the sweep's steps, and its start-up as much longer.
  double step_ratio = 1;
  // The less the better: whether it is borrowed, its unusual settings, and how far off its shape
  // is.
  std::tuple<int, std::ptrdiff_t, double> distance;

  bool is_derived() const { return slower > 1; }
  // Whether `holds` is true of the curves that a call of these bytes would be read from.
  bool has_size(bool (Curve::*holds)(double) const, double bytes) const;
  Estimate estimate(double bytes) const;
};

// The most suitable first. They point into `sweeps`.
std::vector<SweepMatch> match_sweeps(std::span<const SweepSeries> sweeps, const WantedSweep& wanted,
                                     bool on_gpus);

// Why there is no match.
MissingSweep missing_sweep(std::span<const SweepSeries> sweeps, const WantedSweep& wanted);

}  // namespace collbench
