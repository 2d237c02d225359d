#pragma once

#include <cstddef>

#include "collbench/core/workload/partition.hpp"
#include "collbench/runtime/ranks/world.hpp"

namespace collbench {

// The ranks that this one runs its collectives with. An idle rank is alone in its group.
class Group : public Peers {
 public:
  // Collective over the world.
  Group(const World& world, const Partition& partition);

  const World& world() const { return world_; }
  const Partition& partition() const { return partition_; }
  bool is_idle() const { return number_ == partition_.groups.size(); }
  // An idle rank has no group, and must call neither of these.
  std::size_t number() const { return number_; }
  int job_rank(int group_rank) const {
    return partition_.groups.at(number_).at(static_cast<std::size_t>(group_rank));
  }

  // The nodes that some of a group's ranks are on, or with null all of them. It is counted in the
  // first group, so that every rank gets the same answer.
  int nodes_of(const std::vector<int>* group_ranks) const;

 private:
  const World& world_;
  Partition partition_;
  std::size_t number_;
};

}  // namespace collbench
