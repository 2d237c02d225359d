#include "collbench/core/measure/runner.hpp"

#include "collbench/core/measure/loop.hpp"

namespace collbench {
namespace {

const char* separate_run_label(const Case& spec) {
  if (!spec.load.communicates) {
    return " (compute alone)";
  }
  return spec.overlap_us && spec.load.compute_slices == 0 ? " (communication alone)" : "";
}

}  // namespace

CaseResult Runner::run(const Case& spec, const Schedule& schedule) {
  Candidate candidate{&spec};
  take_turn(candidate, schedule, true);
  release_memory();
  return result_of(std::move(candidate));
}

void Runner::take_turn(Candidate& candidate, const Schedule& schedule, bool is_last) {
  const Case& spec = *candidate.spec;
  if (candidate.failure || spec.skip_reason) {
    return;
  }
  if (observer_) {
    observer_(&spec);
  }
  const CaseId id = identify(spec);
  const auto range =
      loaded_.timeline().case_range(name_of(id) + separate_run_label(spec), id.bytes);
  try {
    loaded_.load(spec, schedule.checks > 0);
    measure_turn(loaded_, candidate, schedule, is_last);
  } catch (const CaseFailure& failure) {
    candidate.failure = failure.failure();
  }
  loaded_.group().world().progress().enter("the end of the case");
  loaded_.unload();
  if (observer_) {
    observer_(nullptr);
  }
}

CaseResult Runner::result_of(Candidate candidate) const {
  return result_from(std::move(candidate), loaded_.group());
}

}  // namespace collbench
