// Temporary: the old names, until the conformance suite and bench_kernels use the new ones.
#pragma once

#include "collbench/app/cases/cases.hpp"
#include "collbench/app/options.hpp"
#include "collbench/sources/traces/replay.hpp"

namespace collbench {

inline CaseList select_cases(const Options& options,
                             const std::shared_ptr<const Partition>& partition) {
  Inputs inputs{partition};
  if (options.model) {
    inputs.model = *options.model;
  }
  inputs.traced_step = std::make_shared<const TrainingStep>(replay_of(options.traced));
  return select_cases(options, inputs);
}

inline void screen_cases(CaseList& list, const Backend& backend, Progress& progress) {
  check_support(list, backend, progress);
}

}  // namespace collbench
