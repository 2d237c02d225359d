#include "collbench/base/limits.hpp"
#include "collbench/sources/options/values.hpp"
#include "collbench/tools/analysis/setting_ranking.hpp"
#include "collbench/tools/commands/commands.hpp"
#include "collbench/tools/commands/shared_options.hpp"
#include "collbench/tools/commands/step_prediction.hpp"

namespace collbench {
namespace {

struct TuneRequest {
  ModelRequest model;
  std::optional<int> nodes;
  CompareSettings noise;
  bool wants_json = false;

  std::vector<OptionGroup> options() {
    OptionGroup step{"Rank them by a training step", model.options().options};
    std::erase_if(step.options, [](const OptionSpec& spec) { return spec.names == "--ranks"; });
    append(step.options, trace_options(model.source));
    const OptionGroup job{
        "The job",
        {count<int>("--ranks", "Its ranks (all that were measured; for a step, the most)",
                    model.ranks, 1, kMaxRanks),
         count<int>("--nodes", "A step's nodes (as many ranks on each as the sweeps had)", nodes, 1,
                    kMaxRanks)}};
    const OptionGroup output{
        "Output",
        {compare_options(noise).back(),
         choice("--format,--benchmark_format", "For standard output (table)", wants_json,
                {{"table", false}, {"console", false}, {"json", true}})}};
    return {job, step, parallel_options(model.source.parallel), output};
  }
};

// The numbers of ranks on which every setting has a time.
std::set<int> shared_rank_counts(std::span<const RunSet> sets) {
  std::map<int, std::set<const RunSet*>> sets_with;
  for (const RunSet& set : sets) {
    for (const CaseLaunches& each : set.cases()) {
      if (!each.measured.empty()) {
        sets_with[each.any().id.ranks].insert(&set);
      }
    }
  }
  std::set<int> counts;
  for (const auto& [ranks, own] : sets_with) {
    if (own.size() == sets.size()) {
      counts.insert(ranks);
    }
  }
  return counts;
}

// Returns the step's name.
std::string predict_under_each(std::span<const RunSet> sets, const std::set<int>& counts,
                               TuneRequest request, RankingRequest& ranking,
                               std::vector<std::string>& notes) {
  ModelRequest& model = request.model;
  if (!model.ranks && !model.source.parallel.framework) {
    model.ranks = counts.empty() ? 1 : *counts.rbegin();
    notes.push_back(fmt::format("no --ranks is given, so it is {}", *model.ranks));
  }
  const int ranks = model.ranks.value_or(model.source.parallel.job.ranks());
  if (request.nodes > ranks) {
    throw InputError("--nodes {} is more than the {} ranks; check both", *request.nodes, ranks);
  }
  // A parallel step also has smaller groups, and a larger job may have no sweep of its own.
  ranking.ranks =
      counts.contains(ranks) && !model.source.parallel.framework ? model.ranks : std::nullopt;
  const StepPrediction predict_steps = step_prediction_for(model, notes);
  std::string name;
  for (const RunSet& set : sets) {
    try {
      Predictor predictor(set, {ranks, request.nodes}, Borrowing::allowed);
      const std::vector<Prediction> steps = predict_steps(predictor);
      ranking.steps_us.push_back(sum_of(steps, [](auto& each) { return each.estimate.time_us; }));
      name =
          joined(mapped(steps, [](const Prediction& each) { return name_of(each.id); }), " and ");
      append_new(notes, predictions_as_run(steps, predictor, {}).info.notes);
    } catch (const MissingSweep& lack) {
      throw InputError("{}: {}", quote(set.path()), lack.what());
    }
  }
  if (std::ranges::min(ranking.steps_us) <= 0) {
    throw InputError("the step communicates nothing on {}; raise --ranks", count_of(ranks, "rank"));
  }
  return name;
}

}  // namespace

CommandOutput tune_command(const std::vector<std::string>& command) {
  TuneRequest request;
  const ParsedCommand parsed = parse_options(
      {.name = "collbench tune",
       .purpose = "Ranks settings that each need a launch of their own, such as NCCL's and the "
                  "network's variables. A SETTING is a result file or a log made under it, or a "
                  "folder of them.",
       .examples = "Examples:\n"
                   "  collbench tune default/ cross-nic/ four-qps/\n"
                   "  collbench tune runs/* --model llama3-8b --shard fsdp2 --ranks 64",
       .groups = request.options(),
       .operands = "SETTING..."},
      command);
  if (parsed.operands.size() < 2) {
    throw InputError(
        "tune ranks two settings or more, and got {}; give a file or a folder for each, as runs/* "
        "does, or search algorithms within one launch with bench_allreduce --tune-library",
        parsed.operands.size());
  }
  CommandOutput output;
  std::vector<RunSet> sets;
  std::vector<RunWarning> warnings;
  for (const std::string& path : parsed.operands) {
    append(warnings, sets.emplace_back(path).warnings());
  }
  // The settings' folders tend to be alike, and so do their warnings.
  output.warnings = mapped(grouped_by(warnings, &RunWarning::message), [](const auto& alike) {
    return fmt::format("{}: {}",
                       first_few(mapped(alike, [](auto& each) { return quote(each.path); }), 1),
                       alike[0].message);
  });
  settle_parallel(request.model.source.parallel, parsed.given, output.notes);
  const std::set<int> counts = shared_rank_counts(sets);
  RankingRequest wanted{request.model.ranks, request.noise.launch_noise};
  std::string step;
  const std::set<std::string> without_a_step{"--ranks", "--launch-noise", "--format"};
  if (!std::ranges::includes(without_a_step, parsed.given)) {
    require_model_or_trace(parsed.given, true);
    step = predict_under_each(sets, counts, request, wanted, output.notes);
  } else if (wanted.ranks && !counts.empty() && !counts.contains(*wanted.ranks)) {
    throw InputError("not every setting was measured on {}; give --ranks one of: {}",
                     count_of(*wanted.ranks, "rank"), joined(counts));
  }
  SettingRanking ranking = rank_settings(sets, wanted);
  ranking.step = step;
  for (const EnvironmentRow& row :
       environment_of(mapped(sets, [](auto& each) { return &std::as_const(each); }))) {
    if (row.differs() && (row.key == "backend" || row.key == "devices" || row.key == "hosts")) {
      output.warnings.push_back(
          fmt::format("the settings also differ in their {}, which may be what makes one faster",
                      row.key == "backend" ? "back end" : row.key));
    }
  }
  output.text = request.wants_json ? settings_as_json(ranking, output.notes, output.warnings)
                                   : settings_as_table(ranking);
  return output;
}

}  // namespace collbench
