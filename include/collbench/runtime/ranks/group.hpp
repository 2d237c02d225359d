#pragma once

#include <cstddef>
#include <optional>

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
  bool is_idle() const { return !number_; }
  // Both throw on an idle rank.
  std::size_t number() const { return number_.value(); }
  int job_rank(int group_rank) const {
    return partition_.groups[number()].at(static_cast<std::size_t>(group_rank));
  }

 private:
  struct Place {
    std::optional<std::size_t> group;
    int rank = 0;
  };

  static Place find(const Partition& partition, int job_rank);
  Group(const World& world, Partition partition, Place place);

  const World& world_;
  Partition partition_;
  std::optional<std::size_t> number_;
};

}  // namespace collbench
