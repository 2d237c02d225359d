#include "collbench/core/measure/search.hpp"

#include <algorithm>
#include <array>

#include "collbench/core/measure/race.hpp"
#include "collbench/results/statistics.hpp"

namespace collbench {
namespace {

Trial trial_of(const CaseRecord& record) {
  return {record.id, record.failure.reason, record.round_median_us.size(), record.samples_us.size(),
          record.samples_us.empty() ? 0 : median(record.samples_us)};
}

// The fastest candidate, and the fastest bucket size. Those also compete among themselves, because
// a bucket size is all that some frameworks let their users choose.
std::vector<Candidate*> winners_among(std::vector<Candidate>& candidates, Runner& runner,
                                      const Schedule& schedule) {
  // Copies make buckets slow to time, so their field is cut three times as fast.
  std::array fields{Field(), Field{.pace = 3}};
  std::vector<Entry>& buckets = fields.back().entries;
  for (Candidate& each : candidates) {
    if (!each.record.is_reference && each.record.is_ok()) {
      fields.front().entries.push_back({{&each}});
      // The first has only the streams and the graph that the user has fixed.
      const Strategy own = strategy_of(*each.spec);
      const Strategy first = buckets.empty() ? own : strategy_of(*buckets[0][0].candidate->spec);
      if (each.record.id.number("bucket") && own.lanes == first.lanes &&
          own.recorded == first.recorded) {
        buckets.push_back({{&each}});
      }
    }
  }
  race(runner, fields, schedule);
  std::vector<Candidate*> winners;
  for (const Field& field : fields) {
    append(winners, mapped(field.entries, [](const Entry& entry) { return entry[0].candidate; }));
  }
  return winners;
}

}  // namespace

SearchOutcome search_among(Runner& runner, std::span<const Case* const> cases,
                           const Schedule& schedule) {
  auto candidates = mapped(cases, [](const Case* spec) { return Candidate(spec); });
  const std::vector<Candidate*> winners = winners_among(candidates, runner, schedule);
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
