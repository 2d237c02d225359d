#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "collbench/results/figure.hpp"
#include "collbench/tools/report/bar_chart.hpp"
#include "collbench/tools/report/html.hpp"
#include "collbench/tools/report/sections.hpp"

namespace collbench {
namespace {

std::optional<ChartBar> spread_bar(const CaseRuns& each) {
  constexpr std::size_t kFewestSamples = 5;
  std::vector<double> samples;
  for (const SavedCase* const launch : each.measured) {
    samples.insert(samples.end(), launch->samples_us.begin(), launch->samples_us.end());
  }
  std::ranges::sort(samples);
  if (samples.size() < kFewestSamples || samples.front() < 1e-6) {
    return std::nullopt;
  }
  const double centre = median(samples);
  const auto at = [&](double share) {
    return samples[static_cast<std::size_t>(
        std::round(share * static_cast<double>(samples.size() - 1)))];
  };
  const auto percent = [&](double share) { return 100 * (at(share) / centre - 1); };
  return ChartBar{.label = each.typical().name,
                  .bar = {percent(0.25), percent(0.75)},
                  .whisker = Interval{percent(0.05), percent(0.95)},
                  .mark = 0,
                  .value = time_text(centre),
                  .tip = fmt::format(
                      "{}\n{} samples, median {}\nmiddle half {} to {}\nall {} to {}",
                      each.typical().name, samples.size(), time_text(centre), time_text(at(0.25)),
                      time_text(at(0.75)), time_text(at(0)), time_text(at(1)))};
}

}  // namespace

std::string spread_section(ReportRuns runs) {
  constexpr std::size_t kMostSpreads = 8;
  FirstCharts charts(kMostSpreads);
  for (const ReportRun& run : runs) {
    std::vector<ChartBar> bars;
    for (const CaseRuns& each : run.set->cases()) {
      if (auto bar = spread_bar(each)) {
        bars.push_back(std::move(*bar));
      }
    }
    if (bars.size() > kMostBars) {
      std::ranges::stable_sort(
          bars, {}, [](const ChartBar& each) { return each.whisker->low - each.whisker->high; });
    }
    if (!bars.empty()) {
      charts.add([&] {
        return chart_of_cases(run.about("Samples of"), "Distance from the median (%)",
                              std::move(bars), "cases: those that vary most");
      });
    }
  }
  return section("spread", "Spread of samples",
                 "Over all launches. A box holds the middle half of the samples, and its whiskers "
                 "90%. The median is on the right.",
                 charts.html("runs"));
}

}  // namespace collbench
