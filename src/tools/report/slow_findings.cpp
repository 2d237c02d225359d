#include <fmt/format.h>

#include "collbench/base/text.hpp"
#include "collbench/tools/report/findings.hpp"

namespace collbench {
namespace {

// Launches name the same spot with slightly different figures, so the first one stands for all.
void find_slow_links(const ReportRun& run, Findings& findings) {
  std::map<std::tuple<std::string, int, std::optional<int>>,
           std::pair<std::string_view, std::size_t>>
      spots;
  std::size_t launches = 0;
  bool is_uneven = false;
  bool is_noisy = false;
  bool has_failure = false;
  for (const Run& launch : run.set->runs()) {
    if (launch.info.link_ends.empty()) {
      continue;
    }
    launches += launch.ran_to_end ? 1U : 0U;
    is_uneven = is_uneven || launch.links.unevenness;
    is_noisy = is_noisy || launch.links.is_noisy;
    has_failure = has_failure || std::ranges::any_of(launch.cases, &CaseRecord::failed);
    for (const SlowSpot& spot : launch.links.slow) {
      ++spots.try_emplace({spot.kind, spot.rank, spot.peer}, spot.message, 0).first->second.second;
    }
  }
  for (const auto& spot : spots) {
    std::string_view message = spot.second.first;
    message.remove_prefix(message.starts_with("slow: ") ? message.find(' ') + 1 : 0);
    findings.add(
        Topic::slow, &run,
        fmt::format("{}{}.", message,
                    launches > 1 ? fmt::format(", in {} of {} launches", spot.second.second,
                                               std::max(launches, spot.second.second))
                                 : ""));
  }
  if (spots.empty() && is_uneven) {
    findings.add(Topic::slow, &run,
                 "Many links are slow beside the fastest, as between racks; see the heat map.");
  } else if (spots.empty() && launches > 0 && !has_failure) {
    findings.add(
        Topic::result, &run,
        is_noisy ? "No host or link stands out, but the links were too noisy to show a small fault."
                 : "No host or link stands out as slow.");
  }
}

void find_slow_ranks(const ReportRun& run, const Run& launch, Findings& findings) {
  constexpr double kNotableSpreadPercent = 20;
  const std::vector<std::vector<int>>& groups = launch.info.partition->groups;
  for (const CaseRecord& each : launch.cases) {
    if (each.per_rank && !each.per_rank->stragglers.empty()) {
      findings.add(Topic::slow, &run, fmt::format("In {}: {}.", each.name, each.per_rank->verdict));
    }
    const double group = each.metrics["slowest_group"].value_or(-1);
    if (each.metrics["group_spread_pct"] > kNotableSpreadPercent && group >= 0 &&
        group < static_cast<double>(groups.size())) {
      findings.add(Topic::slow, &run,
                   fmt::format("In {}, the group of {} takes {:.0f}% longer than the fastest.",
                               each.name, list_ranks(groups[static_cast<std::size_t>(group)]),
                               *each.metrics["group_spread_pct"]));
    }
  }
}

}  // namespace

void find_slow_parts(const ReportRun& run, Findings& findings) {
  for (const Run& launch : run.set->runs()) {
    find_slow_ranks(run, launch, findings);
  }
  find_slow_links(run, findings);
}

}  // namespace collbench
