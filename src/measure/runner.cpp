#include "collbench/measure/runner.hpp"

#include "collbench/measure/loop.hpp"

namespace collbench {
namespace {

const char* half_named(const Case& spec) {
  if (!spec.load.communicates) {
    return " (compute alone)";
  }
  return spec.id.overlap_us && spec.load.compute_slices == 0 ? " (communication alone)" : "";
}

}  // namespace

CaseResult Runner::run(const Case& spec, const Schedule& schedule) {
  Entrant entrant{&spec};
  take_turn(entrant, schedule, true);
  release_memory();
  return result_of(std::move(entrant));
}

void Runner::take_turn(Entrant& entrant, const Schedule& schedule, bool is_last) {
  const Case& spec = *entrant.spec;
  if (entrant.failure || spec.skip_reason) {
    return;
  }
  if (observer_) {
    observer_(&spec);
  }
  const auto range =
      loaded_.timeline().case_range(name_of(spec.id) + half_named(spec), spec.id.bytes);
  try {
    loaded_.load(spec, schedule.checks > 0);
    measure_turn(loaded_, entrant, schedule, is_last);
  } catch (const CaseFailure& failure) {
    entrant.failure = failure.failure();
  }
  loaded_.group().world().progress().enter("the end of the case");
  loaded_.unload();
  if (observer_) {
    observer_(nullptr);
  }
}

CaseResult Runner::result_of(Entrant entrant) const {
  return summarise(std::move(entrant), loaded_.group());
}

}  // namespace collbench
