#include "collbench/core/measure/arrival_log.hpp"

#include <algorithm>
#include <cmath>

#include "collbench/results/statistics.hpp"
#include "collbench/results/stragglers.hpp"

namespace collbench {

ArrivalLog::ArrivalLog(const Workload& workload, const Group& group)
    : group_(group), before_(measure_clock_offset(group.world())) {
  for (const Operation& operation : workload.operations) {
    const bool rooted = describe(operation.collective).rooted;
    const bool uneven = operation.size.is_uneven();
    is_symmetric_ = is_symmetric_ && !rooted && !uneven;
    has_other_work_ = has_other_work_ || uneven || (rooted && group.rank() == operation.root);
  }
}

void ArrivalLog::record(Executable& executable) {
  const double started = now_us();
  const bool posted = executable.post();
  const double launched = now_us();
  executable.wait();
  batches_.push_back({started, posted ? launched - started : 0, now_us()});
}

PerRank ArrivalLog::finish(const std::vector<double>& own_us) const {
  const World& world = group_.world();
  const ClockOffset after = measure_clock_offset(world);
  const Summary summary = summarize(own_us);
  std::vector<double> own{group_.is_idle() ? 0.0 : 1.0, summary.median, summary.min, summary.max};
  const std::size_t fields = own.size();
  std::vector<double> launches(batches_.size());
  std::ranges::transform(batches_, launches.begin(), &Batch::launch_us);
  // Launches compare only between ranks with the same work, so any other rank is given theirs.
  const double quickest =
      world.min(group_.is_idle() || has_other_work_ ? HUGE_VAL : median(launches));
  const double quickest_us = std::isinf(quickest) ? 0 : quickest;
  for (const Batch& batch : batches_) {
    const double counted_us = has_other_work_ ? quickest_us : batch.launch_us;
    own.push_back(on_common_clock(batch.started_us + counted_us, before_, after));
    own.push_back(on_common_clock(batch.finished_us, before_, after));
  }
  const std::vector<double> all = world.collect(own);

  PerRank per_rank{.batches = batches_.size(),
                   .clock_error_us = std::max(before_.error_us, after.error_us),
                   .is_symmetric = is_symmetric_};
  Arrivals arrivals{{}, per_rank.clock_error_us, is_symmetric_, world.crowded(), quickest_us};
  for (std::size_t rank = 0; rank < all.size() / own.size(); ++rank) {
    const std::span theirs = std::span(all).subspan(rank * own.size(), own.size());
    if (theirs[0] == 0) {
      continue;
    }
    per_rank.ranks.push_back({static_cast<int>(rank), theirs[1], theirs[2], theirs[3]});
    RankArrivals& moments = arrivals.ranks.emplace_back(RankArrivals{static_cast<int>(rank)});
    for (std::size_t at = fields; at < theirs.size(); at += 2) {
      moments.arrived_us.push_back(theirs[at]);
      moments.finished_us.push_back(theirs[at + 1]);
    }
  }
  if (world.is_root()) {
    per_rank.stragglers = find_stragglers(arrivals, per_rank.ranks);
  }
  return per_rank;
}

}  // namespace collbench
