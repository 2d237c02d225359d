#include <fmt/format.h>

#include <cmath>

#include "collbench/tools/report/bar_chart.hpp"
#include "collbench/tools/report/html.hpp"
#include "collbench/tools/report/sections.hpp"

namespace collbench {
namespace {

// A case's samples from all launches, in ascending order.
struct PooledSamples {
  const CaseRecord* record;
  std::vector<double> sorted;

  double at(double share) const {
    return sorted[static_cast<std::size_t>(
        std::round(share * static_cast<double>(sorted.size() - 1)))];
  }
  double centre() const {
    return std::midpoint(sorted[(sorted.size() - 1) / 2], sorted[sorted.size() / 2]);
  }
  double percent(double share) const { return 100 * (at(share) / centre() - 1); }
};

std::vector<PooledSamples> pooled_samples(const RunSet& set) {
  constexpr std::size_t kFewestSamples = 5;
  std::vector<PooledSamples> pooled;
  for (const CaseLaunches& each : set.cases()) {
    std::vector<double> samples;
    for (const CaseRecord* const launch : each.measured) {
      append(samples, launch->samples_us);
    }
    std::ranges::sort(samples);
    if (samples.size() >= kFewestSamples && samples.front() >= 1e-6) {
      pooled.push_back({&each.typical(), std::move(samples)});
    }
  }
  return pooled;
}

ChartBar spread_bar(const PooledSamples& each) {
  const auto time = [&](double share) { return time_text(each.at(share)); };
  return {.label = each.record->name,
          .bar = {each.percent(0.25), each.percent(0.75)},
          .whisker = Interval{each.percent(0.05), each.percent(0.95)},
          .mark = 0,
          .value = time_text(each.centre()),
          .tip = fmt::format("{}\n{} samples, median {}\nmiddle half {} to {}\nall {} to {}",
                             each.record->name, each.sorted.size(), time_text(each.centre()),
                             time(0.25), time(0.75), time(0), time(1))};
}

}  // namespace

std::string spread_section(ReportRuns runs) {
  constexpr std::size_t kMostSpreads = 8;
  FirstCharts charts(kMostSpreads);
  for (const ReportRun& run : runs) {
    std::vector<PooledSamples> cases = pooled_samples(*run.set);
    if (cases.size() > kMostBars) {
      std::ranges::stable_sort(cases, {}, [](const PooledSamples& each) {
        return each.percent(0.05) - each.percent(0.95);
      });
    }
    auto bars = mapped(std::span(cases).first(std::min(cases.size(), kMostBars)), spread_bar);
    if (!bars.empty()) {
      charts.add([&] {
        return chart_of_cases(run.about("Samples of"), "Distance from the median (%)",
                              std::move(bars), cases.size(), "cases: those that vary most");
      });
    }
  }
  return section("spread", "Spread of samples",
                 "Over all launches. A box holds the middle half of the samples, and its whiskers "
                 "90%. The median is on the right.",
                 charts.html("runs"));
}

}  // namespace collbench
