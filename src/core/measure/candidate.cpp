#include "collbench/core/measure/candidate.hpp"

#include "collbench/core/measure/across_ranks.hpp"
#include "collbench/core/measure/breakdown.hpp"
#include "collbench/results/statistics.hpp"

namespace collbench {

Candidate::Candidate(const Case* of)
    : spec(of),
      record{.id = identify(*of),
             .number = of->number,
             .status = of->skip_reason ? CaseStatus::skipped : CaseStatus::ok,
             .is_reference = of->is_reference,
             .failure = {of->skip_reason.value_or("")}} {}

void Candidate::add_repeat(const Timing& timing, std::vector<double> marks) {
  timings.push_back(timing);
  if (!marks.empty()) {
    marks_us.push_back(std::move(marks));
  }
}

CaseRecord Candidate::finish(const Group& group) {
  if (!record.is_ok()) {
    return std::move(record);
  }
  const auto median_of_slowest = [&](double Timing::*time) {
    std::vector<double> times_us = mapped(timings, time);
    group.world().max_each(times_us);
    return median(times_us);
  };
  const std::vector<double> own_us = mapped(timings, &Timing::elapsed_us);
  record.launch_us = median_of_slowest(&Timing::launch_us);
  record.rank_median_us = rank_medians(own_us, group);
  record.group_median_us = group_medians(own_us, group);
  if (spec->load.compute_slices > 0) {
    record.computing_us = median_of_slowest(&Timing::computing_us);
  } else {
    measure_breakdown(record, training_step_of(*spec), marks_us, group);
  }
  summarize_samples(record);
  return std::move(record);
}

}  // namespace collbench
