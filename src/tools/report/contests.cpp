#include "collbench/tools/report/contests.hpp"

namespace collbench {

bool Contest::is_tied_with(const CaseLaunches& other) const {
  const CaseLaunches& best = *candidates.front();
  // Rounds that were interleaved in one launch say more than separate intervals can.
  if (best.measured.size() == 1 && best.typical().metrics["place"] == 1 &&
      other.typical().metrics["place"]) {
    return other.typical().within_noise_of_best;
  }
  return best.spread() && other.spread() && best.spread()->high >= other.spread()->low;
}

std::vector<Contest> contests_in(const RunSet& set) {
  std::vector<const CaseLaunches*> timed;
  for (const CaseLaunches& each : set.cases()) {
    if (!each.measured.empty() && each.failed.empty() && each.time_us() > 0) {
      timed.push_back(&each);
    }
  }
  const auto workload_of = [](const CaseLaunches* each) {
    return name_of(each->typical().id, launch_axes(each->typical().id));
  };
  std::vector<Contest> contests;
  for (std::vector<const CaseLaunches*>& candidates : grouped_by(timed, workload_of)) {
    if (candidates.size() > 1) {
      std::ranges::stable_sort(candidates, {}, &CaseLaunches::time_us);
      contests.push_back({workload_of(candidates.front()), candidates});
    }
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
