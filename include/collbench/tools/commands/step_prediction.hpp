#pragma once

#include <functional>

#include "collbench/tools/analysis/prediction.hpp"
#include "collbench/tools/commands/model_request.hpp"

namespace collbench {

std::shared_ptr<const Partition> job_of(int ranks);

// Predicts the step of a model or trace, or one for each batch of vLLM.
using StepPrediction = std::function<std::vector<Prediction>(Predictor&)>;

// Reads the request's model or trace once, for any number of predictors. Throws InputError.
StepPrediction step_prediction_for(const ModelRequest& request, std::vector<std::string>& notes);

}  // namespace collbench
