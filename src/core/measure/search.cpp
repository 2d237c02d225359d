#include "collbench/core/measure/search.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "collbench/results/statistics.hpp"

namespace collbench {
namespace {

struct Stage {
  std::uint64_t repeats;
  std::size_t most_survivors;
  double margin;  // A survivor takes at most this many times as long as the best.
};

// Each stage is one round. Late rounds are many and short, since drift causes more error than
// sampling noise does.
constexpr auto kStages = std::to_array<Stage>({{1, 24, 1.6},
                                               {2, 12, 1.35},
                                               {3, 8, 1.25},
                                               {3, 6, 1.2},
                                               {4, 4, 1.15},
                                               {4, 3, 1.12},
                                               {4, 3, 1.1},
                                               {4, 2, 1.08},
                                               {4, 2, 1.06},
                                               {4, 1, 1}});

// Quick batches get more repeats than the stage's, for about this long each.
constexpr double kSecondsForARepeat = 0.001;

Schedule schedule_of(const Stage& stage, Schedule schedule) {
  schedule.warmups = 0;
  schedule.repeats.reset();
  schedule.fewest_repeats = stage.repeats;
  schedule.min_time_seconds = kSecondsForARepeat * static_cast<double>(stage.repeats);
  schedule.checks = std::min<std::uint64_t>(schedule.checks, 1);
  schedule.profile = false;
  return schedule;
}

using Field = std::vector<Candidate*>;

Field survivors_in(Field field, std::size_t round) {
  std::erase_if(field, [](const Candidate* candidate) { return candidate->record.failed(); });
  if (field.size() < 2) {
    return field;
  }
  const auto scores = mapped(
      field, [](const Candidate* each) { return search_score(each->record.round_median_us); });
  return mapped(survivors_of(scores, round), [&](std::size_t survivor) { return field[survivor]; });
}

Field united(Field field, const Field& more) {
  for (Candidate* const candidate : more) {
    if (std::ranges::count(field, candidate) == 0) {
      field.push_back(candidate);
    }
  }
  return field;
}

Trial trial_of(const CaseRecord& record) {
  return {record.id, record.failure.reason, record.round_median_us.size(), record.samples_us.size(),
          record.samples_us.empty() ? 0 : median(record.samples_us)};
}

// The winner of each field of candidates. Bucket sizes also compete among themselves, because a
// bucket size is all that some frameworks let their users choose.
Field race(Runner& runner, std::array<Field, 2> fields, const Schedule& schedule) {
  std::mt19937 random;  // With a fixed seed, since every rank must shuffle alike.
  for (std::size_t round = 0; round < kStages.size(); ++round) {
    Field runners;
    for (const Field& field : fields) {
      runners = field.size() > 1 ? united(runners, field) : runners;
    }
    // In a fixed order, a passing slowdown would hit a whole run of similar candidates.
    std::shuffle(runners.begin(), runners.end(), random);
    for (Candidate* const candidate : runners) {
      runner.take_turn(*candidate, schedule_of(kStages.at(round), schedule), false);
    }
    // Copies make buckets slow to time, so their field is cut three times as fast.
    fields = {survivors_in(fields[0], round),
              survivors_in(fields[1], std::min(3 * round, kStages.size() - 1))};
  }
  return united(fields[0], fields[1]);
}

}  // namespace

double search_score(std::span<const double> round_median_us) {
  double logarithms = 0;
  double repeats = 0;
  for (std::size_t round = 0; round < round_median_us.size(); ++round) {
    const auto weight = static_cast<double>(kStages.at(round).repeats);
    logarithms += weight * std::log(round_median_us[round]);
    repeats += weight;
  }
  return std::exp(logarithms / repeats);
}

std::vector<std::size_t> survivors_of(std::span<const double> scores, std::size_t round) {
  const Stage& stage = kStages.at(round);
  std::vector<std::size_t> order = numbers_below(scores.size());
  std::ranges::stable_sort(order, {}, [&](std::size_t each) { return scores[each]; });
  order.resize(std::min(order.size(), stage.most_survivors));
  const double bound = stage.margin * scores[order.front()];
  std::erase_if(order, [&](std::size_t each) { return scores[each] > bound; });
  return order;
}

SearchOutcome search_among(Runner& runner, std::span<const Case* const> cases,
                           const Schedule& schedule) {
  auto candidates = mapped(cases, [](const Case* spec) { return Candidate(spec); });
  std::array<Field, 2> fields;
  for (Candidate& each : candidates) {
    if (!each.record.is_reference && each.record.is_ok()) {
      fields[0].push_back(&each);
      // The first has only the streams and the graph that the user has fixed.
      const Strategy own = strategy_of(*each.spec);
      const Strategy first = fields[1].empty() ? own : strategy_of(*fields[1].front()->spec);
      if (each.record.id.number("bucket") && own.lanes == first.lanes &&
          own.recorded == first.recorded) {
        fields[1].push_back(&each);
      }
    }
  }
  const Field winners = race(runner, fields, schedule);
  runner.release_memory();

  SearchOutcome outcome;
  if (!winners.empty()) {
    outcome.search.favourite = winners.front()->spec->number;
  }
  for (Candidate& candidate : candidates) {
    const CaseRecord& record = candidate.record;
    if (!record.is_reference) {
      outcome.search.trials.push_back(trial_of(record));
    }
    // A candidate that does not fit in memory is a failure only if no other is left.
    if (record.failed() && (record.failure.wrong > 0 || winners.empty())) {
      outcome.failed.push_back(record);
    } else if (record.is_reference || is_baseline(record.id) ||
               std::ranges::count(winners, &candidate) > 0) {
      outcome.finalists.push_back(candidate.spec);
    }
  }
  return outcome;
}

}  // namespace collbench
