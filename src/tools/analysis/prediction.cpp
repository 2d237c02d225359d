#include "collbench/tools/analysis/prediction.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "collbench/results/columns.hpp"
#include "collbench/results/figure.hpp"

namespace collbench {
namespace {

void predict_step(Prediction& prediction, Predictor& predictor) {
  const TrainingStep& step = *prediction.id.step;
  std::map<StepPhase, PredictedPhase> phases;
  for (const Transfer& transfer : step.transfers) {
    const Batch& batch = step.batches[transfer.batch];
    const StepPhase kind = step.rows[transfer.row].phase;
    PredictedPhase& phase = phases.try_emplace(kind, PredictedPhase{kind}).first->second;
    ++phase.calls;
    phase.bytes += batch.call.whole_bytes(prediction.id.ranks);
    phase.estimate.add(predictor.estimate(batch.call, batch.workload.placement));
  }
  for (const auto& phase : phases) {
    prediction.estimate.add(phase.second.estimate);
    prediction.phases.push_back(phase.second);
  }
}

void predict_layout(Prediction& prediction, Predictor& predictor) {
  const CaseId& id = prediction.id;
  std::vector<Operation> calls = id.operations();
  if (id.strategy == kContiguous.name) {
    const Collective& collective = describe(id.collective);
    const std::uint64_t blocks = collective.blocks(id.ranks).count;
    calls.front().size = (id.bytes / info(id.dtype).bytes + blocks - 1) / blocks;
    calls.erase(calls.begin() + 1, calls.end());
  }
  for (const Operation& call : calls) {
    prediction.estimate.add(predictor.estimate(call, id.placement));
  }
}

Cells estimate_cells(std::string name, std::uint64_t bytes, const Estimate& estimate,
                     std::optional<double> busbw) {
  return {std::move(name),
          std::string(name_of(estimate.basis)),
          std::to_string(bytes),
          figure(estimate.time_us),
          fmt::format("{} to {}", figure(estimate.low_us), figure(estimate.high_us)),
          figure(busbw)};
}

// What the numbers rest on, and what they leave out.
std::vector<std::string> prediction_notes(std::span<const Prediction> predictions,
                                          const Predictor& predictor) {
  std::vector<std::string> notes = predictor.notes();
  const auto note_if = [&](auto applies, const char* note) {
    if (std::ranges::any_of(predictions, applies)) {
      notes.emplace_back(note);
    }
  };
  note_if([](const Prediction& each) { return each.id.step != nullptr; },
          "a step is the sum of its calls, without the copies around them and without overlap");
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
          "one rank count leaves none to hold out, so the range is assumed: half to twice the "
          "time; add a sweep on another count");
  note_if(
      [](const Prediction& each) { return each.estimate.high_us > 10 * each.estimate.low_us; },
      "a range is over tenfold wide, so its time is no more than a guess; measure nearer to it");
  return notes;
}

}  // namespace

Prediction predict(CaseId id, Predictor& predictor) {
  id.bytes = message_bytes(id.step ? id.step->calls() : id.operations(), id.ranks);
  Prediction prediction{std::move(id)};
  prediction.id.step ? predict_step(prediction, predictor) : predict_layout(prediction, predictor);
  prediction.id.pacing = predictor.pacing();
  return prediction;
}

std::string predictions_as_table(std::span<const Prediction> predictions) {
  std::vector<Cells> rows{{"case", "basis", "bytes", "predicted us", "range", "busbw GB/s"}};
  for (const Prediction& each : predictions) {
    rows.push_back(estimate_cells(name_of(each.id), each.id.bytes, each.estimate,
                                  bus_bandwidth(each.id, each.estimate.time_us)));
    for (const PredictedPhase& phase : each.phases) {
      rows.push_back(estimate_cells(fmt::format("  {} x {}", name_of(phase.phase), phase.calls),
                                    phase.bytes, phase.estimate, std::nullopt));
    }
  }
  return in_columns(rows, 2);
}

DerivedRun predictions_as_run(std::span<const Prediction> predictions, const Predictor& predictor) {
  DerivedRun run{
      .info = {.backend = kPredictedBackend,
               .backend_reason = "predicted from sweeps, and not measured",
               .timing = fmt::format("predicted from {} times", name_of(predictor.pacing().method)),
               .notes = prediction_notes(predictions, predictor)}};
  for (const Prediction& each : predictions) {
    Counters counters = rate_counters(each.id, each.estimate.time_us);
    counters["ci_low_us"] = each.estimate.low_us;
    counters["ci_high_us"] = each.estimate.high_us;
    for (const PredictedPhase& phase : each.phases) {
      counters[fmt::format("{}_us", name_of(phase.phase))] = phase.estimate.time_us;
    }
    run.cases.push_back({.id = each.id,
                         .name = name_of(each.id),
                         .time_us = each.estimate.time_us,
                         .counters = std::move(counters),
                         .nodes = predictor.nodes()});
  }
  return run;
}

}  // namespace collbench
