#include "collbench/measure/comparison.hpp"

#include <algorithm>

#include "collbench/results/ranking.hpp"

namespace collbench {
namespace {

Schedule share_of(Schedule schedule, std::uint64_t round, std::uint64_t rounds) {
  if (schedule.repeats) {
    schedule.repeats = (*schedule.repeats + rounds - 1 - round) / rounds;
  }
  schedule.fewest_repeats = (schedule.fewest_repeats + rounds - 1) / rounds;
  schedule.min_time_seconds /= static_cast<double>(rounds);
  // A later turn needs only to get its own data back into the caches.
  schedule.warmups = round == 0 ? schedule.warmups : std::min<std::uint64_t>(schedule.warmups, 1);
  return schedule;
}

}  // namespace

std::vector<CaseResult> compare(Runner& runner, std::span<const Case* const> cases,
                                const Schedule& schedule, std::uint64_t rounds) {
  // A profiler writes a report for each capture, and should write one for each case.
  rounds = cases.size() == 1 || schedule.profile
               ? 1
               : std::min(rounds, schedule.repeats.value_or(rounds));
  std::vector<Entrant> entrants;
  for (const Case* const spec : cases) {
    entrants.push_back({spec});
  }
  for (std::uint64_t round = 0; round < rounds; ++round) {
    // Forwards and backwards by turns, so that a steady drift favours no place in the order.
    for (std::size_t turn = 0; turn < entrants.size(); ++turn) {
      runner.take_turn(entrants[round % 2 == 0 ? turn : entrants.size() - 1 - turn],
                       share_of(schedule, round, rounds), round + 1 == rounds);
    }
  }
  runner.release_memory();

  std::vector<CaseResult> results;
  results.reserve(entrants.size());
  for (Entrant& entrant : entrants) {
    results.push_back(runner.result_of(std::move(entrant)));
  }
  rank_results(results);
  return results;
}

}  // namespace collbench
