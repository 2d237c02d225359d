#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "collbench/tools/analysis/predictor.hpp"

namespace collbench {

struct PredictedPhase {
  StepPhase phase;
  std::uint64_t calls = 0;
  std::uint64_t bytes = 0;
  Estimate estimate;
};

struct Prediction {
  CaseId id;
  Estimate estimate;
  std::vector<PredictedPhase> phases;  // Of a step.
};

// Of a layout or a step. Throws InputError.
Prediction predict(CaseId id, Predictor& predictor);

std::string predictions_as_table(std::span<const Prediction> predictions);
DerivedRun predictions_as_run(std::span<const Prediction> predictions, const Predictor& predictor);

}  // namespace collbench
