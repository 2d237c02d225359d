
#include "collbench/results/result_json.hpp"
#include "collbench/sources/files/file_kinds.hpp"
#include "collbench/sources/files/input_stream.hpp"
#include "collbench/sources/layouts/layout_file.hpp"
#include "collbench/sources/options/values.hpp"
#include "collbench/tools/commands/commands.hpp"
#include "collbench/tools/commands/shared_options.hpp"
#include "collbench/tools/commands/step_prediction.hpp"

namespace collbench {
namespace {

struct PredictRequest {
  ModelRequest model;  // Its ranks and type are the layouts' too.
  std::optional<int> nodes;
  std::optional<CollectiveId> collective;
  std::vector<LayoutSpec> layouts;
  std::optional<Strategy> strategy;
  std::optional<Placement> placement;
  bool wants_json = false;
  std::string target;

  std::vector<OptionGroup> options();
};

std::vector<OptionGroup> PredictRequest::options() {
  const OptionGroup job{
      "The job",
      {count<int>("--ranks", "Its ranks", model.ranks, 1, kMaxRanks),
       count<int>("--nodes", "Its nodes (as many ranks on each as the sweeps had)", nodes, 1,
                  kMaxRanks)}};
  const OptionGroup layout{
      "A layout",
      {option("--collective", "NAME", "Its collective (the only one in the results)", collective,
              read_collective),
       repeatable("--sizes", "[NAME=]A,B,...",
                  "NCCL's count for each tensor; repeat for more layouts", layouts, parse_layout),
       repeatable("--layout", "NAME|FILE", "gpt-layer, or a file of sizes", layouts,
                  read_layout_source),
       choice("--strategy", "A call for each tensor (default), or one for all", strategy,
              {{kEach.name, kEach}, {kContiguous.name, kContiguous}}),
       choice("--placement", "Which sweeps to prefer (as in the collective's program)", placement,
              {{"in", Placement::in_place}, {"out", Placement::out_of_place}})}};
  OptionGroup step{"Or a training step (-d is for layouts too)", model.options().options};
  std::erase_if(step.options, [](const OptionSpec& spec) { return spec.names == "--ranks"; });
  append(step.options, trace_options(model.source));
  const OptionGroup output{
      "Output",
      {choice("--benchmark_format,--format", "json is a result file (console)", wants_json,
              {{"console", false}, {"table", false}, {"json", true}}),
       option("-o,--output", "FILE", "Also write the result file here", target, read_file_name)}};
  return {job, layout, step, parallel_options(model.source.parallel), output};
}

void require_one_workload(const std::set<std::string>& given, bool has_degrees) {
  if (!given.contains("--ranks") && !has_degrees) {
    throw InputError("give --ranks N, the size of the job to predict");
  }
  if (given.contains("--model") || given.contains("--trace")) {
    require_model_or_trace(given, true);
    for (const char* option :
         {"--collective", "--sizes", "--layout", "--strategy", "--placement"}) {
      if (given.contains(option)) {
        throw InputError("a step has its own collectives and sizes; drop {}", option);
      }
    }
    return;
  }
  if (!given.contains("--sizes") && !given.contains("--layout")) {
    throw InputError("say what to predict: give --sizes, --layout, --model or --trace");
  }
  for (const char* option : {"--shard", "--bucket-size", "--trace-process", "--step"}) {
    if (given.contains(option)) {
      throw InputError("{} is for a step; drop it, or give --model or --trace", option);
    }
  }
}

CollectiveId only_collective_in(const RunSet& runs) {
  const auto found = filtered(collectives(), [&](const Collective& collective) {
    return std::ranges::any_of(runs.cases(), [&](const CaseLaunches& each) {
      return each.any().id.collective == collective.name;
    });
  });
  if (found.size() != 1) {
    throw InputError(found.empty()
                         ? "the results have no sweep; give those of a collective's program, run "
                           "with -b, -e and -f"
                         : "the results have several collectives; choose one with --collective");
  }
  return found.front().id;
}

std::vector<BatchCase> layouts_to_predict(const PredictRequest& request, CollectiveId collective,
                                          std::vector<std::string>& notes) {
  std::vector<BatchCase> cases;
  LayoutNames names;
  BatchCase batch{.collective = collective,
                  .dtype = request.model.dtype.value_or(DType::float16),
                  .placement = request.placement.value_or(usual_placement(collective))};
  for (const LayoutSpec& source : request.layouts) {
    std::vector<LayoutSpec> specs{source};
    if (!source.file.empty()) {
      const LayoutFile file(source.file,
                            naming_file(source.file, [&] { return read_text(source.file); }));
      specs = file.layouts;
      append(notes, file.warnings);
    }
    for (const LayoutSpec& spec : specs) {
      // Unlike the benchmarks, it numbers a name that the user repeats, and scripts may rely on it.
      batch.layout = names.admit(resolve(spec, batch.dtype, collective, *request.model.ranks),
                                 /*named_by_user=*/false, batch.dtype);
      // One tensor is one call under any strategy, so it gets the name of a sweep's case.
      batch.strategy =
          request.strategy.value_or(batch.layout->sizes.size() == 1 ? kGrouped : kEach);
      cases.push_back(batch);
    }
  }
  return cases;
}

std::vector<Prediction> predictions_for(const PredictRequest& request, const RunSet& runs,
                                        Predictor& predictor, std::vector<std::string>& notes) {
  if (request.layouts.empty()) {
    return step_prediction_for(request.model, notes)(predictor);
  }
  const auto job = job_of(*request.model.ranks);
  const CollectiveId collective =
      request.collective ? *request.collective : only_collective_in(runs);
  return mapped(layouts_to_predict(request, collective, notes), [&](const BatchCase& batch) {
    return predict({batch, job}, predictor);
  });
}

}  // namespace

CommandOutput predict_command(const std::vector<std::string>& command) {
  PredictRequest request;
  const ParsedCommand parsed = parse_options(
      {.name = "collbench predict",
       .purpose = "Estimates a layout or a training step from the sweeps of one cluster. "
                  "Each RESULT is a result file, a log of nccl-tests, or a folder of either.",
       .examples = "Examples:\n"
                   "  collbench predict sweeps/ --collective allreduce --sizes 256MiB --ranks 128\n"
                   "  collbench predict sweeps/ --model llama3-8b --shard fsdp2 --ranks 64\n"
                   "  collbench predict sweeps/ --model llama3-70b --tp 8 --pp 4 --dp 2",
       .groups = request.options(),
       .operands = "RESULT..."},
      command);
  if (parsed.operands.empty()) {
    throw InputError("give the result files of sweeps, or a folder of them");
  }
  const RunSet runs(parsed.operands);
  CommandOutput output{.warnings = runs.warnings_with_paths()};
  ParallelOptions& parallel = request.model.source.parallel;
  settle_parallel(parallel, parsed.given, output.notes);
  require_one_workload(parsed.given, parallel.framework.has_value());
  const int ranks = request.model.ranks.value_or(parallel.job.ranks());
  if (request.nodes > ranks) {
    throw InputError("--nodes {} is more than --ranks {}; check both", *request.nodes, ranks);
  }
  Predictor predictor(runs, {ranks, request.nodes});
  const std::vector<Prediction> predictions =
      predictions_for(request, runs, predictor, output.notes);
  const Run run = predictions_as_run(predictions, predictor, predicted_info(predictor, command));
  append(output.notes, run.info.notes);
  const std::string file = request.wants_json || !request.target.empty() ? result_text(run) : "";
  if (!request.target.empty()) {
    std::vector<std::string> inputs = input_files(request.model.source, request.layouts);
    append(inputs, runs.files());
    save_output(request.target, file, inputs);
  }
  output.text = request.wants_json ? file : predictions_as_table(predictions);
  return output;
}

}  // namespace collbench
