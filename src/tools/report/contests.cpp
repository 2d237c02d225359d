#include "collbench/tools/report/contests.hpp"

#include <unordered_map>

namespace collbench {

bool Contest::is_tied_with(const CaseLaunches& other) const {
  const CaseLaunches& best = *candidates.front();
  // Rounds that were interleaved in one launch say more than separate intervals can.
  if (best.measured.size() == 1 && best.typical().metrics["place"] == 1 &&
      other.typical().metrics["place"]) {
    return other.typical().details().within_noise_of_best;
  }
  return best.spread() && other.spread() && best.spread()->high >= other.spread()->low;
}

std::vector<Contest> contests_in(const RunSet& set) {
  std::vector<Contest> contests;
  std::unordered_map<std::string, std::size_t> places;
  for (const CaseLaunches& each : set.cases()) {
    if (each.measured.empty() || !each.failed.empty() || each.time_us() == 0) {
      continue;
    }
    const CaseId& id = each.typical().id;
    const std::string workload = name_of(id, launch_axes(id));
    const std::size_t place = places.try_emplace(workload, contests.size()).first->second;
    (place == contests.size() ? contests.emplace_back(Contest{workload}) : contests[place])
        .candidates.push_back(&each);
  }
  std::erase_if(contests, [](const Contest& contest) { return contest.candidates.size() < 2; });
  for (Contest& contest : contests) {
    std::ranges::stable_sort(contest.candidates, {}, &CaseLaunches::time_us);
  }
  return contests;
}

std::string way_of(const CaseId& id) {
  std::string way = id.strategy;
  for (const auto& setting : id.settings) {
    way += std::ranges::count(launch_axes(id), setting.first) > 0
               ? fmt::format(" {}", id.axis_text(setting.first))
               : "";
  }
  return way;
}

}  // namespace collbench
