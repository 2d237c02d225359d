#include "collbench/measure/stopping.hpp"

#include <algorithm>
#include <cmath>

#include "collbench/results/statistics.hpp"
#include "collbench/workload/limits.hpp"

namespace collbench {
namespace {

bool has_converged(const std::vector<double>& samples_us) {
  const Summary summary = summarize(samples_us);
  return summary.interval && summary.interval->low >= summary.median * (1 - kIntervalTolerance) &&
         summary.interval->high <= summary.median * (1 + kIntervalTolerance);
}

}  // namespace

std::uint64_t next_burst(const Schedule& schedule, const std::vector<double>& samples_us,
                         double seconds_spent) {
  const std::uint64_t done = samples_us.size();
  if (schedule.repeats) {
    return *schedule.repeats - done;
  }
  if (done < schedule.fewest_repeats) {
    return schedule.fewest_repeats - done;
  }
  if (seconds_spent >= schedule.min_time_seconds || has_converged(samples_us)) {
    return 0;
  }
  // Double the samples, or add only as many as the remaining time allows.
  const double growth = std::min(1.0, (schedule.min_time_seconds - seconds_spent) / seconds_spent);
  const auto more = static_cast<std::uint64_t>(std::ceil(static_cast<double>(done) * growth));
  return std::min(more, kMaxRepeats - done);
}

}  // namespace collbench
