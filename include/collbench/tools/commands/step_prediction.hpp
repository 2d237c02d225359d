#pragma once

#include "collbench/tools/analysis/prediction.hpp"
#include "collbench/tools/commands/model_request.hpp"

namespace collbench {

std::shared_ptr<const Partition> job_of(int ranks);

// The step of the request's model or trace, or one for each batch of vLLM. Throws InputError.
std::vector<Prediction> predict_steps(const ModelRequest& request, Predictor& predictor,
                                      std::vector<std::string>& notes);

}  // namespace collbench
