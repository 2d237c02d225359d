// Which of a job's ranks share a node, and so what shape its groups have.
#pragma once

#include "collbench/core/workload/workload.hpp"
#include "collbench/tools/analysis/sweeps.hpp"

namespace collbench {

// The ranks fill the nodes in order. Without either option, a node has as many as in the sweeps.
struct JobSize {
  int ranks = 1;
  std::optional<int> nodes;
  std::optional<int> ranks_on_a_node;  // It overrides `nodes`.
};

class JobNodes {
 public:
  // Throws InputError if the sweeps leave the nodes in doubt.
  JobNodes(JobSize job, std::span<const SweepSeries> sweeps);

  int ranks() const { return job_.ranks; }
  int ranks_on_a_node() const { return *job_.ranks_on_a_node; }
  // Nothing if neither the user nor a sweep tells.
  std::optional<int> nodes() const { return job_.nodes; }

  // Takes an Operation::group.
  GroupShape shape_of(const std::shared_ptr<const std::vector<int>>& group);
  // That of a ring which loads the network as these sends and receives of a rank do.
  GroupShape shape_between(int rank, std::span<const Operation> messages) const;

 private:
  JobSize job_;
  // A step's calls share a few groups, which can be long. Holding them keeps their addresses apart.
  std::map<std::shared_ptr<const std::vector<int>>, GroupShape> recent_groups_;
};

}  // namespace collbench
