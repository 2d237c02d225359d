#include "collbench/tools/commands/step_prediction.hpp"

#include "collbench/sources/traces/replay.hpp"
#include "collbench/tools/planning/simulation.hpp"

namespace collbench {
namespace {

StepCase step_to_predict(const ModelRequest& request, std::vector<std::string>& notes) {
  if (request.source.model.empty()) {
    const TraceSource& source = request.source.trace;
    TracedJob job = read_job({source.path}, source);
    if (job.is_step_file()) {
      throw InputError("predict does not take a step file; time it with bench_step --trace");
    }
    return {trace_name_of(source.path), std::make_shared<const TrainingStep>(match_calls(
                                            replay_of(std::move(job), *request.ranks, notes)))};
  }
  const ShardedModel sharded = request.load(notes);
  return {
      .name = sharded.model.name,
      .step = std::make_shared<const TrainingStep>(step_of(sharded.model, sharded.sharding)),
      .sharding = std::string(name_of(sharded.sharding.scheme)),
      .bucket_bytes = has_buckets(sharded.sharding.scheme) ? request.bucket_bytes : std::nullopt};
}

}  // namespace

std::shared_ptr<const Partition> job_of(int ranks) {
  return std::make_shared<const Partition>(
      make_partition({}, std::vector<int>(static_cast<std::size_t>(ranks))));
}

StepPrediction step_prediction_for(const ModelRequest& request, std::vector<std::string>& notes) {
  if (!request.source.parallel.framework) {
    return [spec = Case{step_to_predict(request, notes), job_of(*request.ranks)}](
               Predictor& predictor) { return std::vector{predict(spec, predictor)}; };
  }
  return [model = request.load_parallel(notes)](Predictor& predictor) {
    return mapped(model.jobs, [&](const ParallelJob& job) {
      return predict_parallel(model.name, model.transformer, job, predictor);
    });
  };
}

}  // namespace collbench
