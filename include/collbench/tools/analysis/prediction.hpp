#pragma once

#include "collbench/core/case/case.hpp"
#include "collbench/tools/analysis/predictor.hpp"

namespace collbench {

// The calls of one phase, or of one kind of parallelism.
struct PredictedCalls {
  std::string_view name;
  std::uint64_t calls = 0;
  std::uint64_t bytes = 0;
  Estimate estimate;
};

struct Prediction {
  CaseId id;
  Estimate estimate;
  std::vector<PredictedCalls> parts;  // Only a step has them.
};

// Adds up the estimates of the case's calls. Throws InputError.
Prediction predict(Case spec, Predictor& predictor);

std::string predictions_as_table(std::span<const Prediction> predictions);
Run predictions_as_run(std::span<const Prediction> predictions, const Predictor& predictor,
                       RunInfo info);

}  // namespace collbench
