#include <fmt/format.h>

#include "collbench/base/text.hpp"
#include "collbench/results/figure.hpp"
#include "collbench/tools/report/html.hpp"
#include "collbench/tools/report/sections.hpp"

namespace collbench {
namespace {

Cells case_cells(const CaseLaunches& each) {
  if (each.measured.empty()) {
    return {each.any().name, fmt::format("{}: {}", each.failed.empty() ? "skipped" : "failed",
                                         each.any().failure.reason)};
  }
  const auto spread = each.spread();
  return {each.any().name,
          each.failed.empty()
              ? "ok"
              : fmt::format("failed in {} of {}", each.failed.size(), each.launches()),
          fmt::format("{:.0f}", each.typical().bytes()),
          figure(each.time_us()),
          spread ? fmt::format("{} to {}", figure(spread->low), figure(spread->high)) : kUndefined,
          figure(each.bus_bandwidth()),
          std::to_string(each.measured.size())};
}

}  // namespace

std::string cases_section(ReportRuns runs) {
  constexpr std::size_t kMostOpen = 12;
  std::string html;
  for (const ReportRun& run : runs) {
    std::vector<Cells> rows{{"Case", "Status", "Bytes",
                             run.set->is_predicted() ? "Predicted (µs)" : "Latency (µs)",
                             "Interval (µs)", "Bus bandwidth (GB/s)", "Launches"}};
    append(rows, mapped(run.set->cases(), case_cells));
    if (rows.size() > 1) {
      html += fmt::format(
          "<details{}><summary>{}</summary>{}</details>", rows.size() <= kMostOpen ? " open" : "",
          escaped(run.about(count_of(rows.size() - 1, "case"))), html_table(rows, 2));
    }
  }
  return section("cases", "All cases", "A latency is the median over launches.", html);
}

std::string environment_section(ReportRuns runs) {
  std::vector<Cells> rows{{""}};
  append(rows.front(), mapped(runs, &ReportRun::label));
  std::vector<bool> marked{false};
  for (const EnvironmentRow& row : environment_of(mapped(runs, &ReportRun::set))) {
    append(rows.emplace_back(Cells{row.key}), row.values);
    marked.push_back(row.differs());
  }
  return section("environment", "Environment",
                 runs.size() > 1 ? "Rows that differ between the runs are marked." : "",
                 html_table(rows, runs.size() + 1, marked));
}

}  // namespace collbench
