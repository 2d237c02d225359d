// --tune-library: search, settle on the settings to deploy, and confirm them on the whole workload.
// Each of the three has samples of its own, since those that select a winner flatter it.
#pragma once

#include "collbench/core/tuning/library_search.hpp"

namespace collbench {

struct LibraryOutcome {
  LibraryTuning tuning;  // Without its files.
  // Candidates that failed, and then each case with the defaults and under the winner.
  std::vector<CaseRecord> records;
};

// Each case, and after it its twin that is to run under the winner. They are numbered in that
// order.
std::vector<Case> with_tuned_twins(std::span<const Case> cases);

// Collective over the world. `pairs` come from with_tuned_twins.
LibraryOutcome tune_library(Runner& runner, const Backend& backend, std::span<Case> pairs,
                            std::vector<SizeToTune> sizes, const LibrarySpace& space,
                            const Schedule& schedule);

}  // namespace collbench
