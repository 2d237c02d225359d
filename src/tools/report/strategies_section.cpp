#include <fmt/format.h>

#include <algorithm>

#include "collbench/results/figure.hpp"
#include "collbench/tools/report/bar_chart.hpp"
#include "collbench/tools/report/contests.hpp"
#include "collbench/tools/report/html.hpp"
#include "collbench/tools/report/sections.hpp"

namespace collbench {
namespace {

std::string contest_chart(const ReportRun& run, const Contest& contest) {
  std::vector<ChartBar> bars;
  const double best = contest.candidates.front()->time_us();
  for (const CaseLaunches* const each :
       std::span(contest.candidates).first(std::min(contest.candidates.size(), kMostBars))) {
    const bool is_tied = !bars.empty() && contest.is_tied_with(*each);
    bars.push_back(
        {.label = way_of(each->typical().id),
         .bar = {0, each->time_us()},
         .colour = bars.empty() || is_tied ? kGreen : kBlue,
         .whisker = each->spread(),
         .value = fmt::format("{}  {}", time_text(each->time_us()),
                              bars.empty() ? "best"
                              : is_tied    ? "tied"
                                           : fmt::format("{:.2f} ×", each->time_us() / best)),
         .tip = fmt::format("{}\n{}\nbusbw {} GB/s", each->typical().name,
                            time_text(each->time_us()), figure(each->bus_bandwidth()))});
  }
  return bar_chart(run.about(contest.workload), "Latency (µs)", bars) +
         left_out_note(kMostBars, contest.candidates.size(), "ways to launch");
}

}  // namespace

std::string strategies_section(ReportRuns runs) {
  FirstCharts charts(kMostBarCharts);
  for (const ReportRun& run : runs) {
    for (const Contest& contest : contests_in(*run.set)) {
      charts.add([&] { return contest_chart(run, contest); });
    }
  }
  return section("strategies", "Strategies",
                 "The ways to launch a workload, the fastest first. One that is tied is within "
                 "noise of the best.",
                 charts.html("workloads"));
}

}  // namespace collbench
