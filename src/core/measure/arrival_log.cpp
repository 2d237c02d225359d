#include "collbench/core/measure/arrival_log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "collbench/results/statistics.hpp"
#include "collbench/results/stragglers.hpp"

namespace collbench {

namespace {

double hash_of_work(const Plan& plan) {
  std::string work;
  for (const ActionRange range : issued_ranges(plan)) {
    for (const Action& action : plan.actions_in(range)) {
      for (const Call& call : action.calls()) {
        const Operation& operation = call.operation;
        const Extents extents = operation.extents(call.member);
        work += fmt::format("{} {} {} {} {};", describe(operation.collective).name,
                            extents.input.count, extents.output.count,
                            operation.bytes(extents.input), operation.bytes(extents.output));
      }
    }
  }
  return fingerprint(work);
}

// A launch's host time shows which rank is late, but only among ranks with the same work.
struct LaunchTimes {
  bool is_symmetric = true;                 // All ranks have the same work.
  std::optional<double> quickest_alike_us;  // Empty if no other rank has this rank's work.
  double quickest_us = 0;                   // The least of those, over all ranks.
};

LaunchTimes compare_launches(double work, double own_us, const Group& group) {
  const World& world = group.world();
  const std::vector<double> works = world.gather(group.is_idle() ? -1 : work);
  const std::vector<double> times_us = world.gather(own_us);
  const double any_work = std::ranges::max(works);
  LaunchTimes times;
  std::vector<double> alike_us;
  for (std::size_t rank = 0; rank < works.size(); ++rank) {
    if (works[rank] == work) {
      alike_us.push_back(times_us[rank]);
    }
    times.is_symmetric = times.is_symmetric && (works[rank] < 0 || works[rank] == any_work);
  }
  if (alike_us.size() > 1) {
    times.quickest_alike_us = std::ranges::min(alike_us);
  }
  const double quickest_us = world.min(times.quickest_alike_us.value_or(HUGE_VAL));
  times.quickest_us = std::isinf(quickest_us) ? 0 : quickest_us;
  return times;
}

}  // namespace

ArrivalLog::ArrivalLog(const Plan& plan, const Group& group)
    : group_(group), work_(hash_of_work(plan)), before_(measure_clock_offset(group.world())) {}

void ArrivalLog::record(Executable& executable) {
  const double started = now_us();
  const bool posted = executable.post();
  const double launched = now_us();
  executable.wait();
  batches_.push_back({started, posted ? launched - started : 0, now_us()});
}

PerRank ArrivalLog::finish(const std::vector<double>& own_us,
                           std::span<const Straggler> suspects) const {
  const World& world = group_.world();
  const ClockOffset after = measure_clock_offset(world);
  const LaunchTimes times =
      compare_launches(work_, median(mapped(batches_, &Batch::launch_us)), group_);
  const auto arrived_us = world.collect(mapped(batches_, [&](const Batch& batch) {
    const double counted_us =
        times.quickest_us + batch.launch_us - times.quickest_alike_us.value_or(batch.launch_us);
    return on_common_clock(batch.started_us + counted_us, before_, after);
  }));
  const auto finished_us = world.collect(mapped(batches_, [&](const Batch& batch) {
    return on_common_clock(batch.finished_us, before_, after);
  }));
  const Summary summary = summarize(own_us);
  const RankTimes own{world.rank(), summary.median, summary.min, summary.max};
  PerRank per_rank{.ranks = present_in(world.collect(
                       std::vector{group_.is_idle() ? std::nullopt : std::optional(own)})),
                   .batches = batches_.size(),
                   .clock_error_us = std::max(before_.error_us, after.error_us)};
  if (world.is_root()) {
    const auto arrivals_of = [&](const RankTimes& each) {
      const auto part_of = [&](const std::vector<double>& all) {
        const auto first = all.begin() + each.rank * std::ssize(batches_);
        return std::vector(first, first + std::ssize(batches_));
      };
      return RankArrivals{each.rank, part_of(arrived_us), part_of(finished_us)};
    };
    per_rank.stragglers =
        find_stragglers({mapped(per_rank.ranks, arrivals_of), per_rank.clock_error_us,
                         times.is_symmetric, world.oversubscribed(), times.quickest_us},
                        per_rank.ranks);
    std::erase_if(per_rank.stragglers, [&](const Straggler& each) {
      return !suspects.empty() && std::ranges::count(suspects, each.rank, &Straggler::rank) == 0;
    });
    per_rank.verdict = straggler_verdict(per_rank, times.is_symmetric, world.hosts());
  }
  return per_rank;
}

}  // namespace collbench
