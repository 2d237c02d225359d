#include "collbench/base/limits.hpp"
#include "collbench/results/figure.hpp"
#include "collbench/sources/models/model_source.hpp"
#include "collbench/sources/options/model_options.hpp"
#include "collbench/sources/options/values.hpp"
#include "collbench/tools/commands/commands.hpp"
#include "collbench/tools/commands/shared_options.hpp"
#include "collbench/tools/planning/plan_output.hpp"

namespace collbench {
namespace {

struct PlanRequest {
  ModelOptions source;
  PlanGoal goal;
  std::optional<int> gpus_on_a_node;
  std::size_t most_rows = 10;
  bool wants_json = false;
  std::string target;

  std::vector<OptionGroup> options();
};

double read_tflops(std::string_view text) {
  const double tflops = read_decimal(text, "a rate in TFLOP/s; write it as 400");
  if (tflops < 1e-9 || tflops > 1e15) {
    throw InputError("{} is no rate that a GPU sustains; give one such as 400", quote(text));
  }
  return tflops;
}

std::vector<FrameworkId> read_training_framework(std::string_view text) {
  return {choose<FrameworkId>(
      text, {{"megatron", FrameworkId::megatron}, {"torchtitan", FrameworkId::torchtitan}})};
}

std::vector<OptionGroup> PlanRequest::options() {
  constexpr std::uint64_t kLargestBatch = 1U << 20U;
  ParallelJob& basis = goal.basis;
  return {
      {"The job (all are needed)",
       {option("--model", "NAME|PATH", "A preset, or the config.json of a decoder", source.model,
               read_name),
        count<int>("--gpus", "Its GPUs", goal.gpus, 2, kMaxRanks),
        count("--seq-len", "Tokens in a sequence", basis.sequence_length, 1, kMaxSequenceLength),
        count("--global-batch", "Sequences in a step, over all GPUs", goal.global_batch, 1,
              kLargestBatch),
        option("--tflops", "T", "What one GPU sustains while it computes, not its peak",
               goal.tflops, read_tflops),
        option("--gpu-memory", "BYTES", "The memory of one GPU, such as 80G", goal.gpu_bytes,
               [](std::string_view text) { return read_bytes(text, true); })}},
      {"The search",
       {option("--framework", "megatron|torchtitan", "Only this one's layouts (both)",
               goal.frameworks, read_training_framework),
        count<int>("--gpus-per-node", "GPUs in a node (as in the sweeps)", gpus_on_a_node, 1,
                   kMaxRanks),
        option("-d,--dtype", "TYPE", "The type of parameters and activations (bfloat16)",
               basis.dtype, parse_dtype),
        flag("--uneven-stages", "Also try pipelines whose first and last stage have fewer layers",
             basis.uneven_stages),
        option("--skew", "F", "The busiest rank receives F times the mean of the routed tokens (1)",
               basis.skew, read_skew)}},
      {"Output",
       {count("--top", "Rows of the table (10)", most_rows, 1, kMaxCases),
        choice("--format", "json has every layout, and is also a result file (table)", wants_json,
               {{"table", false}, {"json", true}}),
        option("-o,--output", "FILE", "Also write the JSON here, for collbench report", target,
               read_file_name)}}};
}

void require_whole_job(const ParsedCommand& parsed, const PlanRequest& request) {
  if (parsed.operands.empty()) {
    throw InputError("give the result files of sweeps, or a folder of them from collbench-suite");
  }
  const auto missing = filtered(
      std::array{"--model", "--gpus", "--seq-len", "--global-batch", "--tflops", "--gpu-memory"},
      [&](const char* option) { return !parsed.given.contains(option); });
  if (!missing.empty()) {
    throw InputError("the job is not fully described; add {}", joined(missing));
  }
  if (request.goal.basis.skew < 1) {
    throw InputError(
        "--skew {} is impossible: the busiest rank receives at least the mean; give 1 "
        "or more",
        request.goal.basis.skew);
  }
}

void require_a_layout(const LayoutPlan& plan) {
  const LayoutRanking& ranking = plan.ranking;
  const PlanGoal& goal = plan.goal;
  if (!ranking.layouts.empty()) {
    return;
  }
  if (ranking.untimed() > 0) {
    const auto most_wanted = std::ranges::max_element(ranking.lacking_sweep, {},
                                                      [](const auto& each) { return each.second; });
    throw InputError(
        "{} fit, but the sweeps can time none; they must span as many nodes, and reach as large "
        "sizes, as the job's groups do; run collbench-suite there, or first {}",
        count_of(ranking.untimed(), "layout"), most_wanted->first);
  }
  const char* const uneven = gains_from_uneven_stages(goal) ? ", or --uneven-stages" : "";
  if (ranking.least_memory_bytes) {
    throw InputError(
        "none of the {} fits in {:.0f}% of {}: the smallest needs at least {} a GPU; use more "
        "--gpus, a shorter --seq-len{}",
        count_of(ranking.too_large, "layout"), 100 * kUsableMemoryShare,
        short_bytes(static_cast<double>(goal.gpu_bytes), false),
        short_bytes(*ranking.least_memory_bytes), uneven);
  }
  // An objection to the simplest job is to the model, its type or its sequence length.
  ParallelJob simplest = goal.basis;
  simplest.framework = goal.frameworks.front();
  simplest.fsdp = simplest.framework == FrameworkId::torchtitan ? 2 : 1;
  simplest.skew = 1;
  require_runnable(goal.model, simplest);
  throw InputError(
      "no degrees divide {} GPUs, the model's heads and layers, and a global batch of {}; use a "
      "--global-batch that is a multiple of --gpus{}",
      goal.gpus, goal.global_batch, uneven);
}

}  // namespace

CommandOutput plan_command(const std::vector<std::string>& command) {
  PlanRequest request;
  const ParsedCommand parsed = parse_options(
      {.name = "collbench plan",
       .purpose = "Ranks the parallel layouts of a model from the sweeps of one cluster. Each "
                  "RESULT is a result file, a log of nccl-tests, or a folder of either.",
       .examples = "Example:\n"
                   "  collbench plan suite/ --model llama3-70b --gpus 256 --seq-len 8192 \\\n"
                   "      --global-batch 512 --tflops 500 --gpu-memory 80G",
       .groups = request.options(),
       .operands = "RESULT..."},
      command);
  require_whole_job(parsed, request);
  const RunSet runs(parsed.operands);
  const Model model = load_model(request.source.model);
  CommandOutput output{.notes = model.notes, .warnings = runs.warnings_with_paths()};
  LayoutPlan plan{model.name, request.source.model, request.goal};
  plan.goal.model = transformer_of(model);
  if (parsed.given.contains("--skew") && plan.goal.model.experts.count == 0) {
    output.notes.emplace_back("--skew has no effect: the model has no experts");
  }
  Predictor predictor(runs, {plan.goal.gpus, std::nullopt, request.gpus_on_a_node},
                      Borrowing::allowed);
  plan.ranking = rank_layouts(plan.goal, predictor);
  require_a_layout(plan);
  explain(plan, predictor);
  const std::string file = request.wants_json || !request.target.empty()
                               ? plan_file(plan, predicted_info(predictor, command))
                               : "";
  if (!request.target.empty()) {
    std::vector<std::string> inputs = input_files(request.source, {});
    append(inputs, runs.files());
    save_output(request.target, file, inputs);
  }
  output.text = request.wants_json ? file : plan_table(plan, request.most_rows);
  return output;
}

}  // namespace collbench
