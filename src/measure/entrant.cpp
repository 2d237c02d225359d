#include "collbench/measure/entrant.hpp"

#include "collbench/measure/across_ranks.hpp"
#include "collbench/results/statistics.hpp"

namespace collbench {

void Entrant::add_repeat(const Timing& timing, std::vector<double> marks) {
  own_us.push_back(timing.elapsed_us);
  launch_us.push_back(timing.launch_us);
  computing_us.push_back(timing.computing_us);
  if (!marks.empty()) {
    marks_us.push_back(std::move(marks));
  }
}

CaseResult summarise(Entrant entrant, const Group& group) {
  const Case& spec = *entrant.spec;
  CaseResult result{.id = spec.id, .number = spec.number, .is_reference = spec.is_reference};
  if (spec.skip_reason || entrant.failure) {
    result.skipped = spec.skip_reason.has_value();
    result.failure = result.skipped ? Failure{*spec.skip_reason} : *entrant.failure;
    return result;
  }
  Measurement& measurement = result.measurement.emplace(std::move(entrant.measurement));
  group.world().max_each(entrant.launch_us);
  measurement.launch_us = median(entrant.launch_us);
  measurement.rank_median_us = rank_medians(entrant.own_us, group);
  measurement.group_median_us = group_medians(entrant.own_us, group);
  if (spec.load.compute_slices > 0) {
    group.world().max_each(entrant.computing_us);
    measurement.computing_us = median(entrant.computing_us);
  } else if (spec.id.step) {
    add_row_times(measurement, *spec.id.step, entrant.marks_us, group);
  }
  return result;
}

}  // namespace collbench
