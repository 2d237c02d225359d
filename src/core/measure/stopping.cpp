#include "collbench/core/measure/stopping.hpp"

#include <algorithm>
#include <cmath>

#include "collbench/base/limits.hpp"
#include "collbench/results/statistics.hpp"

namespace collbench {

std::uint64_t next_burst(const Schedule& schedule, const std::vector<double>& samples_us,
                         double seconds_spent) {
  const std::uint64_t done = samples_us.size();
  if (schedule.repeats) {
    return *schedule.repeats - done;
  }
  if (done < schedule.fewest_repeats) {
    return schedule.fewest_repeats - done;
  }
  if (seconds_spent >= schedule.min_time_seconds || summarize(samples_us).has_converged()) {
    return 0;
  }
  // Double the samples, or add only as many as the remaining time allows.
  const double growth = std::min(1.0, (schedule.min_time_seconds - seconds_spent) / seconds_spent);
  const auto more = static_cast<std::uint64_t>(std::ceil(static_cast<double>(done) * growth));
  return std::min(more, kMaxRepeats - done);
}

}  // namespace collbench
