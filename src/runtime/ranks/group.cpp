#include "collbench/runtime/ranks/group.hpp"

#include <set>

#include "collbench/core/workload/workload.hpp"

namespace collbench {

namespace {

// The index of the rank's group. For an idle rank it is one past the last group.
std::size_t group_with(int rank, const Partition& partition) {
  const auto has_it = [&](const std::vector<int>& ranks) {
    return std::ranges::count(ranks, rank) > 0;
  };
  return static_cast<std::size_t>(std::ranges::find_if(partition.groups, has_it) -
                                  partition.groups.begin());
}

Communicator communicator_of(const World& world, const Partition& partition) {
  const std::size_t group = group_with(world.rank(), partition);
  const auto ranks =
      group < partition.groups.size() ? partition.groups[group] : std::vector{world.rank()};
  return Communicator::split(world.communicator(), ranks.front(),
                             place_in(ranks, world.member()).rank);
}

}  // namespace

Group::Group(const World& world, const Partition& partition)
    : Peers(communicator_of(world, partition), world.oversubscribed()),
      world_(world),
      partition_(partition),
      number_(group_with(world.rank(), partition)) {}

int Group::nodes_of(const std::vector<int>* group_ranks) const {
  const std::vector<int>& first = partition_.groups.front();
  const auto job_rank_of = [&](int rank) { return first.at(static_cast<std::size_t>(rank)); };
  std::set<int> nodes;
  for (const int rank : group_ranks == nullptr ? first : mapped(*group_ranks, job_rank_of)) {
    nodes.insert(world_.nodes().at(static_cast<std::size_t>(rank)));
  }
  return static_cast<int>(nodes.size());
}

}  // namespace collbench
