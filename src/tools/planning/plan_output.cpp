#include "collbench/tools/planning/plan_output.hpp"

#include <algorithm>
#include <cmath>

#include "collbench/base/limits.hpp"
#include "collbench/results/columns.hpp"
#include "collbench/results/figure.hpp"
#include "collbench/results/json_writer.hpp"
#include "collbench/results/result_json.hpp"
#include "collbench/sources/options/parallel_options.hpp"

namespace collbench {
namespace {

std::span<const PlannedLayout> best_of(const LayoutPlan& plan, std::size_t most) {
  return std::span(plan.ranking.layouts).first(std::min(most, plan.ranking.layouts.size()));
}

std::string flags_of(const LayoutPlan& plan, const ParallelJob& job) {
  return shell_join(describe(job.framework).flags(plan.goal.model, job));
}

// A step that is past a limit of bench_step is cut down to one that runs, and a comment says how.
std::string confirming_line(const LayoutPlan& plan, const PlannedLayout& layout) {
  ParallelJob job = layout.job;
  std::vector<std::string> cuts;
  if (layout.launches > kMaxTensors) {
    // Half of the limit leaves room for the calls that a step makes only once. Interleaving needs a
    // multiple of the stages.
    const auto stages = static_cast<std::uint64_t>(job.pp);
    const std::uint64_t fitting = job.microbatches * (kMaxTensors / 2) / layout.launches;
    job.microbatches = std::max(stages, fitting - fitting % stages);
    cuts.push_back(fmt::format("{} of the {} microbatches, since a rank is limited to {} calls",
                               job.microbatches, layout.job.microbatches, kMaxTensors));
  }
  std::vector<std::string> words{"mpirun",     "-np",     std::to_string(plan.goal.gpus),
                                 "bench_step", "--model", plan.model_source};
  append(words, options_for(job));
  const double compute_us = layout.compute_us * (static_cast<double>(job.microbatches) /
                                                 static_cast<double>(layout.job.microbatches));
  if (compute_us > kMaxComputeMicroseconds) {
    cuts.emplace_back("the communication alone, since --overlap is limited to 100 s");
  } else {
    append(words,
           std::array<std::string, 2>{"--overlap", fmt::format("{:.0f}", std::ceil(compute_us))});
  }
  return shell_join(words) + (cuts.empty() ? "" : "  # " + joined(cuts, "; "));
}

double exposed_in(const PlannedLayout& layout, Parallelism kind) {
  return layout.exposed_by_kind_us.at(static_cast<std::size_t>(kind));
}

std::string degrees_text(const ParallelJob& job) {
  const auto split = filtered(kParallelisms, [&](auto kind) { return job.*degree_of(kind) > 1; });
  return fmt::format("{} {}", describe(job.framework).name,
                     joined(mapped(split,
                                   [&](Parallelism kind) {
                                     return fmt::format("{} {}", name_of(kind),
                                                        job.*degree_of(kind));
                                   }),
                            ", "));
}

Cells row_of(const PlannedLayout& layout, std::span<const Parallelism> kinds, TimeUnit unit) {
  const ParallelJob& job = layout.job;
  // Every time has the decimals of the step's, since a part is known no better than the whole.
  const std::string step = unit.figure(layout.step.time_us);
  const std::size_t decimals = step.size() - std::min(step.size() - 1, step.find('.')) - 1;
  const auto shown = [&](double time_us) {
    return time_us > 0 ? fmt::format("{:.{}f}", time_us / unit.microseconds, decimals) : kUndefined;
  };
  Cells row{
      degrees_text(job),
      fmt::format("{} x {}{}{}", job.microbatches, job.micro_batch,
                  job.virtual_stages > 1 ? fmt::format(", {} virtual", job.virtual_stages) : "",
                  job.recomputes ? ", recompute" : ""),
      step,
      unit.range(layout.step.low_us, layout.step.high_us),
      shown(layout.compute_us),
      shown(layout.bubble_us),
      shown(layout.exposed_us())};
  append(row, mapped(kinds, [&](Parallelism kind) { return shown(exposed_in(layout, kind)); }));
  append(row, std::array{shown(layout.communication_us), short_bytes(layout.memory_bytes)});
  return row;
}

std::string ranking_rows(std::span<const PlannedLayout> shown) {
  const TimeUnit unit = TimeUnit::suiting(shown.front().step.time_us);
  const auto kinds = filtered(kParallelisms, [&](Parallelism kind) {
    return std::ranges::any_of(shown, [&](const auto& each) { return exposed_in(each, kind) > 0; });
  });
  std::vector<Cells> rows{{"", "layout", "microbatches", unit.heading("step"), "range", "compute",
                           "bubble", "exposed"}};
  append(rows.front(),
         mapped(kinds, [](Parallelism kind) { return fmt::format("in {}", name_of(kind)); }));
  append(rows.front(), std::array{"communication alone", "memory"});
  for (const PlannedLayout& layout : shown) {
    append(rows.emplace_back(Cells{std::to_string(rows.size())}), row_of(layout, kinds, unit));
  }
  return in_columns(rows, 3);
}

std::string counts_text(const LayoutPlan& plan, std::size_t shown) {
  const LayoutRanking& ranking = plan.ranking;
  const auto is_close = [&](const PlannedLayout& each) {
    return each.step.low_us <= ranking.layouts.front().step.high_us;
  };
  const std::size_t close = count_where(ranking.layouts, is_close) - 1;
  return fmt::format(
             "{} of {} shown{}. Left out: {} that do not fit in memory, and {} that lack a "
             "sweep.\n",
             shown, count_of(ranking.layouts.size(), "layout"),
             close > 0 ? fmt::format("; the best one's range overlaps that of {} more", close) : "",
             ranking.too_large, ranking.untimed()) +
         (gains_from_uneven_stages(plan.goal)
              ? "Some pipelines do not divide the layers and were not tried. They may be much "
                "faster; add --uneven-stages.\n"
              : "");
}

std::string listed(std::string_view heading, const std::vector<std::string>& lines) {
  return lines.empty() ? "" : fmt::format("\n{}:\n  {}\n", heading, fmt::join(lines, "\n  "));
}

CaseRecord record_of(const LayoutPlan& plan, const PlannedLayout& layout, std::size_t number) {
  const ParallelJob& job = layout.job;
  const CaseId id{.kind = CaseKind::step,
                  .collective = std::string(kStepName),
                  .layout = std::make_shared<const Layout>(Layout{plan.model_name}),
                  .dtype = std::string(info(job.dtype).name),
                  .strategy = std::string(describe(job.framework).name),
                  .ranks = job.ranks(),
                  .settings = settings_of(job)};
  CaseRecord record{.id = id, .number = number, .time_us = layout.step.time_us};
  Metrics& metrics = record.metrics;
  metrics.set("ranks", job.ranks());
  metrics.set("ci_low_us", layout.step.low_us);
  metrics.set("ci_high_us", layout.step.high_us);
  metrics.set("memory_bytes", std::ceil(layout.memory_bytes));
  metrics.set("comm_us", layout.communication_us);
  metrics.set("compute_us", layout.compute_us);
  metrics.set("bubble_us", layout.bubble_us);
  metrics.set("exposed_us", layout.exposed_us());
  for (const Parallelism kind : kParallelisms) {
    metrics.set_time(fmt::format("exposed_{}", name_of(kind)), exposed_in(layout, kind));
  }
  return record;
}

void write_layout(JsonWriter& json, const LayoutPlan& plan, const PlannedLayout& layout) {
  const ParallelJob& job = layout.job;
  json.field("framework", describe(job.framework).name);
  for (const Parallelism kind : kParallelisms) {
    json.field(name_of(kind), job.*degree_of(kind));
  }
  json.field("virtual_stages", job.virtual_stages);
  json.field("micro_batch", job.micro_batch);
  json.field("microbatches", job.microbatches);
  json.field("recompute", job.recomputes ? "full" : "none");
  json.field("step_us", layout.step.time_us);
  json.field("step_low_us", layout.step.low_us);
  json.field("step_high_us", layout.step.high_us);
  json.field("compute_us", layout.compute_us);
  json.field("bubble_us", layout.bubble_us);
  json.field("exposed_us", layout.exposed_us());
  json.field("exposed_by_kind_us", [&] {
    for (const Parallelism kind : kParallelisms) {
      json.field(name_of(kind), exposed_in(layout, kind));
    }
  });
  json.field("comm_us", layout.communication_us);
  json.field("memory_bytes", static_cast<std::uint64_t>(std::ceil(layout.memory_bytes)));
  json.field("flags", flags_of(plan, job));
  json.field("confirm", confirming_line(plan, layout));
}

}  // namespace

void explain(LayoutPlan& plan, Predictor& predictor) {
  const PlanGoal& goal = plan.goal;
  plan.ranks_on_a_node = std::min(goal.gpus, predictor.ranks_on_a_node());
  plan.assumptions = {
      fmt::format(
          "each GPU sustains {:g} TFLOP/s in every layout, also beside communication; small "
          "micro-batches and wide tensor parallelism really get less",
          goal.tflops),
      "the optimizer's arithmetic, data loading and stragglers take no time",
      "every layer attends to the whole of its causal context, even if it has a window",
      fmt::format("the ranks fill the nodes in order, {} on each", plan.ranks_on_a_node),
      fmt::format("a layout fits if its parameters, gradients, Adam state and activations take at "
                  "most {:.0f}% of {}; the memory is counted, and not measured",
                  100 * kUsableMemoryShare,
                  short_bytes(static_cast<double>(goal.gpu_bytes), false))};
  if (goal.model.experts.count > 0 && goal.basis.skew == 1) {
    plan.assumptions.emplace_back("the experts get equal numbers of tokens; --skew changes that");
  }
  if (gains_from_uneven_stages(goal)) {
    plan.assumptions.push_back(
        fmt::format("every stage of a pipeline has an equal share of the {} layers, since "
                    "--uneven-stages is not given",
                    goal.model.layers));
  }
  predictor.forget_notes();
  for (const PlannedLayout& layout : best_of(plan, kLayoutsToConfirm)) {
    StepSimulation(goal.model, layout.job).time_calls(predictor);
    append_new(plan.assumptions, describe(layout.job.framework).notes(goal.model, layout.job));
  }
  append_new(plan.assumptions, predictor.notes());
  plan.missing_sweeps =
      mapped(plan.ranking.lacking_sweep, [](const auto& each) { return each.first; });
  std::ranges::stable_sort(plan.missing_sweeps, std::greater{},
                           [&](const auto& run) { return plan.ranking.lacking_sweep.at(run); });
  append_new(plan.missing_sweeps, predictor.missing_sweeps());
}

std::string plan_table(const LayoutPlan& plan, std::size_t most_rows) {
  constexpr std::size_t kMostSweepsShown = 8;
  const auto shown = best_of(plan, most_rows);
  std::string text = fmt::format(
      "{} on {}, {} of {} tokens a step. All times are predicted.\n\n{}\n{}", plan.model_name,
      count_of(plan.goal.gpus, "GPU"), count_of(plan.goal.global_batch, "sequence"),
      plan.goal.basis.sequence_length, ranking_rows(shown), counts_text(plan, shown.size()));
  std::size_t place = 0;
  for (const PlannedLayout& layout : best_of(plan, kLayoutsToConfirm)) {
    text += listed(
        fmt::format("{}. {}", ++place, degrees_text(layout.job)),
        {"flags:   " + flags_of(plan, layout.job), "confirm: " + confirming_line(plan, layout)});
  }
  text += listed("It assumes", plan.assumptions);
  return plan.missing_sweeps.empty()
             ? text
             : text + listed("These sweeps are missing",
                             {first_few(plan.missing_sweeps, kMostSweepsShown, "\n  ")});
}

std::string plan_file(const LayoutPlan& plan, RunInfo info) {
  info.notes = plan.assumptions;
  Run run{.info = std::move(info), .ran_to_end = true};
  for (const PlannedLayout& layout : plan.ranking.layouts) {
    run.cases.push_back(record_of(plan, layout, run.cases.size()));
  }
  return result_text(run, [&](JsonWriter& json) {
    json.objects("layouts", plan.ranking.layouts,
                 [&](const PlannedLayout& each) { write_layout(json, plan, each); });
    json.field("left_out", [&] {
      json.field("memory", plan.ranking.too_large);
      json.field("missing_sweep", plan.ranking.untimed());
    });
    json.field("assumptions", plan.assumptions);
    json.field("missing_sweeps", plan.missing_sweeps);
  });
}

}  // namespace collbench
