// The size sweeps in a set of results, by their settings and by where their ranks were.
#pragma once

#include "collbench/tools/analysis/curve.hpp"
#include "collbench/tools/analysis/run_set.hpp"

namespace collbench {

// Where the ranks of one group are.
struct GroupShape {
  int ranks = 1;
  int nodes = 1;
  int on_a_node = 1;  // The most of them that share a node.

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the generated `< 0` for a pointer.
  auto operator<=>(const GroupShape&) const = default;
};

inline int divided_up(int ranks, int parts) {
  return (ranks + parts - 1) / parts;
}

// Sweeps that differ only in their number of ranks: inside one node, or else across nodes that are
// all filled alike.
struct SweepSeries {
  std::string name;
  const CaseId* settings = nullptr;
  // Of each node, the ranks in one group, and those in all the groups that ran side by side. Both
  // are 0 if a log does not give its nodes.
  int on_a_node = 0;
  int busy_on_a_node = 0;
  std::vector<Curve> curves;  // By their ranks. There is at least one.

  bool has_nodes() const { return curves.front().nodes().has_value(); }
  bool spans_nodes() const { return curves.front().nodes() > 1; }
  bool is_of(CollectiveId id) const { return settings->collective == describe(id).name; }
  Pacing pacing() const;
  // A call that is timed on its own waits for its launch. In a job, the call before it hides that.
  bool has_launch_gaps() const;
};

// They point into the runs.
std::vector<SweepSeries> sweeps_in(const RunSet& runs);

}  // namespace collbench
