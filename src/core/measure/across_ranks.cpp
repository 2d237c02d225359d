#include "collbench/core/measure/across_ranks.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "collbench/core/plan/step_plan.hpp"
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
  std::vector<std::optional<double>> medians;
  for (const double each : group.world().gather(group.is_idle() ? -1 : median(own_us))) {
    medians.push_back(each < 0 ? std::nullopt : std::optional(each));
  }
  return medians;
}

std::vector<double> group_medians(std::vector<double> own_us, const Group& group) {
  if (group.partition().name.empty()) {
    return {};
  }
  group.max_each(own_us);
  const std::vector<double> by_rank = group.world().gather(median(own_us));
  std::vector<double> medians;
  for (const std::vector<int>& ranks : group.partition().groups) {
    medians.push_back(by_rank[static_cast<std::size_t>(ranks.front())]);
  }
  return medians;
}

void add_breakdown(Measurement& measurement, const TrainingStep& step,
                   std::span<const std::vector<double>> own_marks_us, const Group& group) {
  if (step.rows.empty()) {
    return;
  }
  const std::vector<double>& samples_us = measurement.samples_us;
  std::vector<std::size_t> order(samples_us.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t repeat) { return samples_us[repeat]; });

  const std::vector<MarkedWork> work = marked_work(step);
  for (const StepRow& row : step.rows) {
    const Operation& call = row.call;
    const std::uint64_t bytes = row.transfers * call.whole_bytes(group.size());
    const double factor =
        group.size() == 1 ? 0 : describe(call.collective).bus_factor(group.size());
    measurement.breakdown.push_back({.phase = row.phase,
                                     .collective = call.collective,
                                     .dtype = call.dtype,
                                     .size = call.size.largest(),
                                     .calls = row.transfers,
                                     .bytes = bytes,
                                     .bus_bytes = static_cast<double>(bytes) * factor});
  }
  double copy_us = 0;
  for (const std::size_t repeat : {order[(order.size() - 1) / 2], order[order.size() / 2]}) {
    std::vector<double> times_us =
        group.is_idle() ? std::vector<double>(work.size()) : own_marks_us[repeat];
    // Work ends when the last rank ends it. On any one rank's clock, the wait for a slower rank
    // would be put down to the next call.
    group.world().max_each(times_us);
    std::adjacent_difference(times_us.begin(), times_us.end(), times_us.begin());
    for (std::size_t mark = 0; mark < work.size(); ++mark) {
      BreakdownRow& row = measurement.breakdown[work[mark].row];
      (work[mark].is_copy ? row.copy_us : row.call_us) += times_us[mark] / 2;
      copy_us += work[mark].is_copy ? times_us[mark] / 2 : 0;
    }
  }
  if (measurement.extra_bytes > 0) {
    measurement.copy_share = copy_us > 0 ? std::min(1.0, copy_us / median(samples_us)) : 0;
  }
}

}  // namespace collbench
