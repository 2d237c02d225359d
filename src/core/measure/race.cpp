#include "collbench/core/measure/race.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <random>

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

void cut(Field& field, std::size_t round) {
  std::vector<Entry>& entries = field.entries;
  std::erase_if(entries, [](const Entry& entry) {
    return !std::ranges::all_of(entry, [](auto& part) { return part.candidate->record.is_ok(); });
  });
  if (entries.size() < 2) {
    return;
  }
  const auto scores = mapped(entries, [](const Entry& entry) {
    return sum_of(entry, [](const WeightedCandidate& part) {
      return part.weight * search_score(part.candidate->record.round_median_us);
    });
  });
  entries = mapped(survivors_of(scores, std::min(field.pace * round, kStages.size() - 1)),
                   [&](std::size_t survivor) { return entries[survivor]; });
}

}  // namespace

void race(Runner& runner, std::span<Field> fields, const Schedule& schedule) {
  std::mt19937 random;  // With a fixed seed, since every rank must shuffle alike.
  for (std::size_t round = 0; round < kStages.size(); ++round) {
    std::map<std::size_t, std::vector<Candidate*>> blocks;
    for (const Field& field : fields) {
      for (const Entry& entry : field.entries.size() > 1 ? field.entries : std::vector<Entry>()) {
        for (const WeightedCandidate& part : entry) {
          add_once(blocks[part.block], part.candidate);
        }
      }
    }
    for (auto& [block, runners] : blocks) {
      // In a fixed order, a passing slowdown would hit a whole run of similar candidates.
      std::shuffle(runners.begin(), runners.end(), random);
      for (Candidate* const candidate : runners) {
        runner.take_turn(*candidate, schedule_of(kStages.at(round), schedule), false);
      }
    }
    std::ranges::for_each(fields, [&](Field& field) { cut(field, round); });
  }
  runner.release_memory();
}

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

}  // namespace collbench
