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

CaseRecord Runner::run(const Case& spec, const Schedule& schedule) {
  Candidate candidate(&spec);
  take_turn(candidate, schedule, true);
  release_memory();
  return candidate.finish(group());
}

std::optional<Failure> Runner::soak(const Case& spec,
                                    const std::function<bool(const Timing&)>& go_on) {
  std::optional<Failure> failure;
  try {
    loaded_.load(spec, true);
    while (go_on(loaded_.launch_on_new_data("a launch of the burn-in"))) {
    }
  } catch (const CaseFailure& error) {
    failure = error.failure;
  }
  loaded_.unload();
  return failure;
}

void Runner::take_turn(Candidate& candidate, const Schedule& schedule, bool is_last) {
  const Case& spec = *candidate.spec;
  CaseRecord& record = candidate.record;
  if (!record.is_ok()) {
    return;
  }
  if (observer_) {
    observer_(&record);
  }
  const auto range =
      loaded_.timeline().case_range(record.name + separate_run_label(spec), record.id.bytes);
  try {
    loaded_.load(spec, schedule.checks > 0);
    measure_turn(loaded_, candidate, schedule, is_last);
  } catch (const CaseFailure& error) {
    record.fail(error.failure);
  }
  loaded_.group().world().progress().enter("the end of the case");
  loaded_.unload();
  if (observer_) {
    observer_(nullptr);
  }
}

}  // namespace collbench
