#include "collbench/core/measure/across_ranks.hpp"

#include <limits>

#include "collbench/results/statistics.hpp"

namespace collbench {

void combine(std::span<double> times_us, AcrossRanks across, const Group& group) {
  const World& world = group.world();
  const Partition& partition = group.partition();
  if (across == AcrossRanks::mean) {
    const auto active = static_cast<double>(partition.groups.size()) * partition.group_size();
    for (double& time : times_us) {
      time = group.is_idle() ? 0 : time / active;
    }
    return world.sum_each(times_us);
  }
  const bool counts =
      across == AcrossRanks::first ? world.rank() == partition.groups[0][0] : !group.is_idle();
  const double sign = across == AcrossRanks::min ? -1 : 1;
  for (double& time : times_us) {
    time = counts ? sign * time : std::numeric_limits<double>::lowest();
  }
  world.max_each(times_us);
  for (double& time : times_us) {
    time *= sign;
  }
}

std::vector<std::optional<double>> rank_medians(const std::vector<double>& own_us,
                                                const Group& group) {
  return group.world().gather(group.is_idle() ? std::nullopt : std::optional(median(own_us)));
}

std::vector<double> group_medians(std::vector<double> own_us, const Group& group) {
  if (group.partition().name.empty()) {
    return {};
  }
  group.max_each(own_us);
  const std::vector<double> by_rank = group.world().gather(median(own_us));
  return mapped(group.partition().groups, [&](const std::vector<int>& ranks) {
    return by_rank[static_cast<std::size_t>(ranks.front())];
  });
}

}  // namespace collbench
