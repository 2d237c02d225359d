#include <fmt/format.h>

#include "collbench/results/figure.hpp"
#include "collbench/tools/analysis/compare_output.hpp"
#include "collbench/tools/report/bar_chart.hpp"
#include "collbench/tools/report/html.hpp"
#include "collbench/tools/report/sections.hpp"

namespace collbench {
namespace {

ChartBar change_bar(const ComparedCase& each) {
  const Change& change = each.change;
  const auto percent = [](double ratio) { return 100 * (ratio - 1); };
  // An interval that says nothing would flatten every other bar.
  const double farthest = std::max(3.0, 2 * change.ratio());
  return {.label = fmt::format("{}/{}", each.record->name, short_bytes(each.record->bytes())),
          .bar = {0, percent(change.ratio())},
          .colour = change.verdict == Verdict::slower   ? kRed
                    : change.verdict == Verdict::faster ? kBlue
                                                        : kGrey,
          .whisker = Interval{percent(change.interval.low),
                              percent(std::min(change.interval.high, farthest))},
          .value = fmt::format("{} {}", percent_change(change.ratio()), name_of(change.verdict)),
          .tip = fmt::format("{}\nfrom {} to {}\n95% interval {}", each.record->name,
                             time_text(change.old_us), time_text(change.new_us),
                             change_interval(change))};
}

}  // namespace

std::string changes_section(ReportRuns runs) {
  std::string html;
  for (const ReportRun& run : runs) {
    if (!run.changes) {
      continue;
    }
    std::vector<ComparedCase> cases = run.changes->cases;
    if (cases.size() > kMostBars) {
      std::ranges::stable_sort(cases, {}, [](const ComparedCase& each) {
        return std::pair(std::min(each.change.verdict, Verdict::same),
                         -std::abs(std::log(each.change.ratio())));
      });
    }
    // Those that are shown, by size within each series.
    const auto shown = std::span(cases).first(std::min(cases.size(), kMostBars));
    std::ranges::stable_sort(shown, {}, [](const ComparedCase& each) {
      return std::pair(name_of(each.record->id, {"layout"}), each.record->bytes());
    });
    html += chart_of_cases(fmt::format("From {} to {}:", runs.front().label, run.label),
                           "Change in latency (%)", mapped(shown, change_bar), cases.size(),
                           "cases: the clear changes, then the largest");
  }
  return section(
      "changes", "Changes",
      "Each case's change, with its 95% interval. The verdicts are those of collbench compare.",
      html);
}

}  // namespace collbench
