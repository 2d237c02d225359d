#include "collbench/core/tuning/tune_library.hpp"

#include "collbench/core/measure/comparison.hpp"
#include "collbench/core/tuning/settlement.hpp"

namespace collbench {
namespace {

// A trace can have hundreds of sizes, of which a few take nearly all of the time.
std::vector<SizeToTune> weightiest_of(const std::vector<SizeToTune>& sizes, Runner& runner) {
  constexpr double kShareToCover = 0.99;
  constexpr std::size_t kMostSizes = 32;
  const auto spent_us = mapped(sizes, [&](const SizeToTune& size) {
    const Schedule brief{.warmups = 1, .fewest_repeats = 3, .min_time_seconds = 0.005};
    return size.calls * runner.run(size.spec, brief).time_us;
  });
  std::vector<std::size_t> order = numbers_below(sizes.size());
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t each) { return spent_us[each]; });
  std::vector<SizeToTune> kept;
  double left_us = kShareToCover * sum_of(spent_us);
  for (const std::size_t each : order) {
    if (left_us > 0 && kept.size() < kMostSizes) {
      kept.push_back(sizes[each]);
      left_us -= spent_us[each];
    }
  }
  return kept;
}

// Leaves out a size if one of its finalists has no time.
std::vector<Finalists> time_finalists(Runner& runner, const Backend& backend,
                                      std::span<const SizeToTune> sizes,
                                      const LibraryWinners& winners, const Schedule& schedule,
                                      LibraryOutcome& outcome) {
  std::vector<Finalists> all;
  for (std::size_t number = 0; number < sizes.size(); ++number) {
    const SizeToTune& size = sizes[number];
    const LibraryChoice& of_size = winners.of_sizes[number];
    const LibraryChoice& of_function = winners.of_functions.at(size.kind.function);
    std::vector<LibraryChoice> choices;
    append_new(choices, {{}, of_size, of_function});
    const auto cases =
        mapped(choices, [&](const auto& choice) { return forced_to(size.spec, choice, backend); });
    const std::vector<CaseRecord> records =
        interleave(runner, mapped(cases, [](const Case& each) { return &each; }), schedule,
                   kConfirmationRounds);
    const auto under = [&](const LibraryChoice& choice) {
      return records[static_cast<std::size_t>(std::ranges::find(choices, choice) -
                                              choices.begin())];
    };
    if (std::ranges::all_of(records, &CaseRecord::is_ok)) {
      all.push_back({&size, under({}), under(of_size), under(of_function), of_size, of_function});
    }
    const auto wrong = filtered(records, [](auto& each) { return each.failure.wrong > 0; });
    outcome.tuning.has_failed = outcome.tuning.has_failed || !wrong.empty();
    append(outcome.records, wrong);
  }
  return all;
}

bool is_changed(const Case& spec, const Backend& backend) {
  const auto has_rule = [&](const Call& call) {
    return !backend.controls().choice_under(spec.library, call.operation).is_default();
  };
  return std::holds_alternative<StepCase>(spec.kind) ||
         find_call(plan_to_screen(spec, workload_of(spec), backend.buffer_rules()), has_rule) !=
             nullptr;
}

// The weighted times of some cases, with the defaults and under the winner.
struct Totals {
  RoundTimes by_default;
  RoundTimes tuned;

  void add(const CaseRecord& record, const Case& spec) {
    RoundTimes& total = spec.is_tuned ? tuned : by_default;
    total.time_us += weight_of(spec) * record.time_us;
    total.rounds_us.resize(record.round_median_us.size());
    for (std::size_t round = 0; round < total.rounds_us.size(); ++round) {
      total.rounds_us[round] += weight_of(spec) * record.round_median_us[round];
    }
  }
};

// All the cases take turns in every round, so that a round's total is that of one stretch of time.
void confirm(Runner& runner, const Backend& backend, std::span<Case> pairs,
             const Schedule& schedule, LibraryOutcome& outcome) {
  LibraryTuning& tuning = outcome.tuning;
  std::vector<const Case*> cases;
  for (Case& each : pairs) {
    each.library = each.is_tuned ? tuning.rules : LibraryRules();
    if (!each.is_tuned || !tuning.rules.empty()) {
      cases.push_back(&each);
    }
  }
  // Pauses between the rounds would cover more of a machine's drift, but they change the gain:
  // after one, some of MPICH's algorithms run a sixth slower than in a launch of their own.
  const std::vector<CaseRecord> records = interleave(runner, cases, schedule, kConfirmationRounds);
  append(outcome.records, records);
  tuning.has_failed = tuning.has_failed || !std::ranges::all_of(records, &CaseRecord::is_ok);
  if (tuning.has_failed || tuning.rules.empty()) {
    return;
  }
  Totals whole;
  Totals changed;
  for (std::size_t number = 0; number < pairs.size(); ++number) {
    whole.add(records[number], pairs[number]);
    if (is_changed(pairs[number | 1U], backend)) {
      changed.add(records[number], pairs[number]);
    }
  }
  tuning.default_us = whole.by_default.time_us;
  tuning.tuned_us = whole.tuned.time_us;
  tuning.gain = with_launch_allowance(speedup_of(whole.tuned, whole.by_default));
  if (changed.tuned.time_us < whole.tuned.time_us) {
    tuning.gain_where_changed =
        with_launch_allowance(speedup_of(changed.tuned, changed.by_default));
  }
}

}  // namespace

std::vector<Case> with_tuned_twins(std::span<const Case> cases) {
  std::vector<Case> pairs;
  for (Case each : cases) {
    for (const bool is_tuned : {false, true}) {
      each.is_tuned = is_tuned;
      each.number = pairs.size();
      pairs.push_back(each);
    }
  }
  return pairs;
}

LibraryOutcome tune_library(Runner& runner, const Backend& backend, std::span<Case> pairs,
                            std::vector<SizeToTune> sizes, const LibrarySpace& space,
                            const Schedule& schedule) {
  const bool is_step = std::holds_alternative<StepCase>(pairs.front().kind);
  if (is_step) {
    sizes = weightiest_of(sizes, runner);
  }
  LibrarySearch search(runner, backend, schedule);
  const LibraryWinners winners = search.run(sizes, space);
  LibraryOutcome outcome{
      {is_step ? "the whole step" : "all sizes together", search.candidates(), search.left_out()},
      search.with_wrong_data()};
  const std::vector<Finalists> finalists =
      time_finalists(runner, backend, sizes, winners, schedule, outcome);
  for (std::size_t number = 0; number < outcome.records.size(); ++number) {
    outcome.records[number].number = pairs.size() + number;
  }
  LibraryTuning& tuning = outcome.tuning;
  tuning.sizes = mapped(finalists, tuned_size);
  const Deployment deployment = settle(finalists, space.takes_table);
  tuning.rules = deployment.rules;
  tuning.takes_table = space.takes_table;
  tuning.is_by_size = deployment.is_by_size;
  confirm(runner, backend, pairs, schedule, outcome);
  tuning.rules = with_librarys_nodes(tuning.rules, finalists);
  return outcome;
}

}  // namespace collbench
