#include "collbench/tools/analysis/prediction.hpp"

#include "collbench/results/table.hpp"

namespace collbench {
namespace {

// What the numbers rest on, and what they leave out.
std::vector<std::string> prediction_notes(std::span<const Prediction> predictions,
                                          const Predictor& predictor) {
  std::vector<std::string> notes = predictor.notes();
  const auto note_if = [&](auto applies, const char* note) {
    if (std::ranges::any_of(predictions, applies)) {
      notes.emplace_back(note);
    }
  };
  note_if([](const Prediction& each) { return !each.parts.empty(); },
          "a step is the sum of its calls and of any copies around them, without overlap");
  note_if(
      [](const Prediction& each) {
        return each.id.strategy == kEach.name && each.id.layout->sizes.size() > 1;
      },
      "a layout is the sum of a call for each tensor; a group can be faster, at best as --strategy "
      "contiguous");
  note_if([](const Prediction& each) { return each.estimate.basis >= Basis::beyond_ranks; },
          "a larger job can meet a slower tier of the network or another algorithm, which no range "
          "foresees");
  note_if([](const Prediction& each) { return each.estimate.basis == Basis::beyond_one_count; },
          "one rank count leaves none to hold out, so the range is assumed, and widens with the "
          "distance from that count; add a sweep on another count");
  note_if(
      [](const Prediction& each) { return each.estimate.high_us > 10 * each.estimate.low_us; },
      "a range is over tenfold wide, so its time is no more than a guess; measure nearer to it");
  return notes;
}

}  // namespace

Prediction predict(Case spec, Predictor& predictor) {
  Prediction prediction;
  const Workload workload = workload_of(spec);
  for (const Operation& call : workload.operations) {
    prediction.estimate.add(predictor.estimate(call, workload.placement));
  }
  const TrainingStep& step = training_step_of(spec);
  auto launches = mapped(step.batches, [](const Batch& batch) {
    return CountedLaunch{
        .operations = batch.workload.operations, .copies = batch.copies, .times = 0};
  });
  for (const Transfer& transfer : step.transfers) {
    ++launches[transfer.batch].times;
  }
  const std::vector<Estimate> estimates = predictor.estimate_step(launches);
  std::map<StepPhase, PredictedCalls> phases;
  for (const Transfer& transfer : step.transfers) {
    const Batch& batch = step.batches[transfer.batch];
    const Estimate& estimate = estimates[transfer.batch];
    PredictedCalls& phase = phases[step.rows[transfer.row].phase];
    phase.name = name_of(step.rows[transfer.row].phase);
    ++phase.calls;
    phase.bytes += batch.call.whole_bytes(spec.ranks());
    phase.estimate.add(estimate);
    prediction.estimate.add(estimate);
  }
  prediction.parts = mapped(phases, [](const auto& phase) { return phase.second; });
  spec.pacing = predictor.pacing();
  prediction.id = identify(spec);
  return prediction;
}

std::string predictions_as_table(std::span<const Prediction> predictions) {
  const TimeUnit unit = unit_for(predictions.front().id, predictions.front().estimate.time_us);
  std::vector<Cells> rows{
      {"case", "basis", "bytes", unit.heading("predicted"), "range", "busbw GB/s"}};
  const auto add = [&](std::string name, std::uint64_t bytes, const Estimate& estimate,
                       std::optional<double> busbw) {
    rows.push_back({std::move(name), std::string(name_of(estimate.basis)), std::to_string(bytes),
                    unit.figure(estimate.time_us), unit.range(estimate.low_us, estimate.high_us),
                    figure(busbw)});
  };
  for (const Prediction& each : predictions) {
    add(name_of(each.id), each.id.bytes, each.estimate,
        bus_bandwidth(each.id, each.estimate.time_us));
    for (const PredictedCalls& total : each.parts) {
      add(fmt::format("  {} x {}", total.name, total.calls), total.bytes, total.estimate, {});
    }
  }
  return in_columns(rows, 2);
}

Run predictions_as_run(std::span<const Prediction> predictions, const Predictor& predictor,
                       RunInfo info) {
  Run run{.info = std::move(info), .ran_to_end = true};
  run.info.notes = prediction_notes(predictions, predictor);
  for (const Prediction& each : predictions) {
    Metrics metrics = rate_metrics(each.id, each.estimate.time_us);
    metrics.set("ci_low_us", each.estimate.low_us);
    metrics.set("ci_high_us", each.estimate.high_us);
    for (const PredictedCalls& total : each.parts) {
      metrics.set_time(total.name, total.estimate.time_us);
    }
    run.cases.push_back({.id = each.id,
                         .number = run.cases.size(),
                         .nodes = predictor.nodes(),
                         .time_us = each.estimate.time_us,
                         .metrics = std::move(metrics)});
  }
  return run;
}

}  // namespace collbench
