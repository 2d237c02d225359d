#include "collbench/runtime/ranks/group.hpp"

#include <algorithm>

namespace collbench {

Group::Place Group::find(const Partition& partition, int job_rank) {
  for (std::size_t group = 0; group < partition.groups.size(); ++group) {
    const std::vector<int>& ranks = partition.groups[group];
    if (const auto found = std::ranges::find(ranks, job_rank); found != ranks.end()) {
      return {group, static_cast<int>(found - ranks.begin())};
    }
  }
  return {};
}

Group::Group(const World& world, const Partition& partition)
    : Group(world, partition, find(partition, world.rank())) {}

Group::Group(const World& world, Partition partition, Place place)
    : Peers(Communicator::split(world.communicator(),
                                place.group ? partition.groups[*place.group].front() : world.rank(),
                                place.rank),
            world.oversubscribed()),
      world_(world),
      partition_(std::move(partition)),
      number_(place.group) {}

}  // namespace collbench
