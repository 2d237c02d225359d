#include "collbench/core/measure/comparison.hpp"

#include <algorithm>
#include <array>
#include <deque>

#include "collbench/core/measure/overlap.hpp"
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

std::vector<CaseRecord> interleave_with_separate_runs(Runner& runner,
                                                      std::span<const Case* const> cases,
                                                      const Schedule& schedule,
                                                      std::uint64_t rounds) {
  std::deque<std::array<Case, 2>> halves;
  std::vector<const Case*> all;
  for (const Case* const spec : cases) {
    const std::array<Case, 2>& own = halves.emplace_back(separate_runs_of(*spec));
    all.insert(all.end(), {&own.front(), &own.back(), spec});
  }
  std::vector<CaseRecord> parts = interleave(runner, all, schedule, rounds);
  std::vector<CaseRecord> results;
  for (std::size_t first = 0; first < parts.size(); first += 3) {
    results.push_back(
        with_separate_runs(std::move(parts[first + 2]), parts[first], parts[first + 1]));
  }
  return results;
}

}  // namespace

std::vector<CaseRecord> interleave(Runner& runner, std::span<const Case* const> cases,
                                   const Schedule& schedule, std::uint64_t rounds) {
  // A profiler writes a report for each capture, and should write one for each case.
  rounds = cases.size() == 1 || schedule.profile
               ? 1
               : std::min(rounds, schedule.repeats.value_or(rounds));
  auto candidates = mapped(cases, [](const Case* spec) { return Candidate(spec); });
  for (std::uint64_t round = 0; round < rounds; ++round) {
    // The order is reversed in every other round, so that a steady drift favours no candidate.
    for (std::size_t turn = 0; turn < candidates.size(); ++turn) {
      runner.take_turn(candidates[round % 2 == 0 ? turn : candidates.size() - 1 - turn],
                       share_of(schedule, round, rounds), round + 1 == rounds);
    }
  }
  runner.release_memory();

  return mapped(candidates, [&](Candidate& each) { return each.finish(runner.group()); });
}

std::vector<CaseRecord> compare(Runner& runner, std::span<const Case* const> cases,
                                const Schedule& schedule, std::uint64_t rounds) {
  std::vector<CaseRecord> results =
      !cases.empty() && cases.front()->overlap_us
          ? interleave_with_separate_runs(runner, cases, schedule, rounds)
          : interleave(runner, cases, schedule, rounds);
  rank_results(results);
  return results;
}

}  // namespace collbench
