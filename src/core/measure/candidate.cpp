#include "collbench/core/measure/candidate.hpp"

#include "collbench/core/measure/across_ranks.hpp"
#include "collbench/core/measure/breakdown.hpp"
#include "collbench/results/statistics.hpp"

namespace collbench {

void Candidate::add_repeat(const Timing& timing, std::vector<double> marks) {
  own_us.push_back(timing.elapsed_us);
  launch_us.push_back(timing.launch_us);
  computing_us.push_back(timing.computing_us);
  if (!marks.empty()) {
    marks_us.push_back(std::move(marks));
  }
}

CaseResult result_from(Candidate candidate, const Group& group) {
  const Case& spec = *candidate.spec;
  CaseResult result{.id = identify(spec), .number = spec.number, .is_reference = spec.is_reference};
  if (spec.skip_reason || candidate.failure) {
    result.skipped = spec.skip_reason.has_value();
    result.failure = result.skipped ? Failure{*spec.skip_reason} : *candidate.failure;
    return result;
  }
  Measurement& measurement = result.measurement.emplace(std::move(candidate.measurement));
  group.world().max_each(candidate.launch_us);
  measurement.launch_us = median(candidate.launch_us);
  measurement.rank_median_us = rank_medians(candidate.own_us, group);
  measurement.group_median_us = group_medians(candidate.own_us, group);
  if (spec.load.compute_slices > 0) {
    group.world().max_each(candidate.computing_us);
    measurement.computing_us = median(candidate.computing_us);
  } else {
    add_breakdown(measurement, training_step_of(spec), candidate.marks_us, group);
  }
  return result;
}

}  // namespace collbench
