#include "collbench/tools/report/contests.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>
#include <unordered_map>

namespace collbench {

bool Contest::is_tied_with(const CaseRuns& other) const {
  const CaseRuns& best = *candidates.front();
  // Rounds that were interleaved in one launch say more than separate intervals can.
  if (best.measured.size() == 1 && best.typical().counter("place") == 1 &&
      other.typical().counter("place")) {
    return other.typical().within_noise_of_best;
  }
  return best.spread() && other.spread() && best.spread()->high >= other.spread()->low;
}

std::vector<Contest> contests_in(const RunSet& set) {
  std::vector<Contest> contests;
  std::unordered_map<std::string, std::size_t> places;
  for (const CaseRuns& each : set.cases()) {
    if (each.measured.empty() || !each.failed.empty() || each.time_us() == 0) {
      continue;
    }
    const CaseName& name = each.typical().parts;
    // A step's strategy is its sharding, which is no mere way to launch.
    const std::string workload =
        name.is_step() ? name.without({"bucket"}) : name.without(kLaunchKeys);
    const std::size_t place = places.try_emplace(workload, contests.size()).first->second;
    (place == contests.size() ? contests.emplace_back(Contest{workload}) : contests[place])
        .candidates.push_back(&each);
  }
  std::erase_if(contests, [](const Contest& contest) { return contest.candidates.size() < 2; });
  for (Contest& contest : contests) {
    std::ranges::stable_sort(contest.candidates, {}, &CaseRuns::time_us);
  }
  return contests;
}

std::string way_of(const CaseName& name) {
  std::string way = name.strategy;
  for (const std::string& setting : name.settings) {
    if (has_key_in(setting, kLaunchKeys)) {
      way += fmt::format(" {}", setting);
    }
  }
  return way;
}

}  // namespace collbench
