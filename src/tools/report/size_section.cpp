#include <fmt/format.h>

#include "collbench/results/figure.hpp"
#include "collbench/tools/report/html.hpp"
#include "collbench/tools/report/line_chart.hpp"
#include "collbench/tools/report/sections.hpp"

namespace collbench {
namespace {

// Cases of one run that differ only in their layouts.
struct SizeSeries {
  const ReportRun* run;
  std::string name;
  bool is_sweep;  // Single tensors, between which a line means something.
  std::vector<const CaseLaunches*> cases;
};

// By collective.
using SizePanels = std::map<std::string, std::vector<SizeSeries>>;

SizePanels size_panels(ReportRuns runs) {
  SizePanels panels;
  for (const ReportRun& run : runs) {
    std::map<std::string, std::size_t> places;
    for (const CaseLaunches& each : run.set->cases()) {
      const CaseRecord& typical = each.measured.empty() ? each.any() : each.typical();
      const CaseId& id = typical.id;
      if (each.measured.empty() || typical.time_us == 0 || typical.bytes() < 1 ||
          id.kind != CaseKind::batch) {
        continue;
      }
      const bool is_sweep = typical.metrics["tensors"] == 1;
      std::vector<SizeSeries>& panel = panels[id.collective];
      const std::string series =
          name_of(id, {"collective", "layout"}) + (is_sweep ? "" : "/layouts");
      const std::size_t place =
          places.try_emplace(id.collective + series, panel.size()).first->second;
      (place == panel.size() ? panel.emplace_back(SizeSeries{&run, series, is_sweep})
                             : panel[place])
          .cases.push_back(&each);
    }
  }
  return panels;
}

std::string size_tip(const ReportRun& run, const CaseLaunches& each) {
  const auto spread = each.spread();
  return fmt::format(
      "{}\n{}: {}{}\nbusbw {} GB/s", run.about(each.typical().name),
      short_bytes(each.typical().bytes()), time_text(each.time_us()),
      spread ? fmt::format(" ({} to {})", time_text(spread->low), time_text(spread->high)) : "",
      figure(each.bus_bandwidth()));
}

void add_size_point(const ReportRun& run, const CaseLaunches& each, ChartSeries& latency,
                    ChartSeries& bandwidth) {
  const double time = each.time_us();
  std::optional<Interval> spread = each.spread();
  spread = spread && spread->low > 0 ? spread : std::nullopt;
  latency.points.push_back({each.typical().bytes(), time, spread, size_tip(run, each)});
  if (const auto rate = each.bus_bandwidth()) {
    // With overlap the interval includes the compute and the rate does not, so it gets none.
    const bool has_interval = spread && !each.typical().metrics["comm_us"];
    bandwidth.points.push_back({each.typical().bytes(), *rate,
                                has_interval ? std::optional(Interval{*rate * time / spread->high,
                                                                      *rate * time / spread->low})
                                             : std::nullopt,
                                latency.points.back().tip});
  }
}

std::string size_charts(const std::string& collective, std::span<SizeSeries> panel,
                        std::string_view part) {
  std::string shared;
  const auto names = distinct_parts(mapped(panel, &SizeSeries::name), shared);
  std::vector<ChartSeries> latencies;
  std::vector<ChartSeries> bandwidths;
  for (SizeSeries& series : panel) {
    const ReportRun& run = *series.run;
    // A series with only default settings has no part of a name to itself.
    const std::string& own = names[latencies.size()];
    const std::string name = own.empty() && (run.is_alone && panel.size() > 1) ? "default" : own;
    const bool is_predicted = run.set->is_predicted();
    const ChartSeries empty{
        (name.empty() ? run.label : run.about(name)) + (is_predicted ? " (predicted)" : ""),
        series.is_sweep, is_predicted};
    latencies.push_back(empty);
    bandwidths.push_back(empty);
    std::ranges::stable_sort(series.cases, {},
                             [](const CaseLaunches* each) { return each->typical().bytes(); });
    for (const CaseLaunches* const each : series.cases) {
      add_size_point(run, *each, latencies.back(), bandwidths.back());
    }
  }
  return fmt::format(R"(<div class="pair">{}{}</div>)",
                     line_chart(fmt::format("Latency of {} {}{}", collective, shared, part),
                                "Latency (µs)", Axis::Kind::decades, latencies),
                     line_chart(fmt::format("Bus bandwidth of {} {}{}", collective, shared, part),
                                "Bus bandwidth (GB/s)", Axis::Kind::linear, bandwidths));
}

// Too many series for one chart are split by placement, to keep comparable ones together.
std::vector<std::span<SizeSeries>> chart_groups(std::vector<SizeSeries>& panel) {
  const auto placement = [](const SizeSeries& series) {
    return series.cases.front()->typical().id.placement;
  };
  const bool is_crowded = panel.size() > kMostSeries;
  if (is_crowded) {
    std::ranges::stable_sort(panel, {}, placement);
  }
  std::vector<std::span<SizeSeries>> groups;
  for (SizeSeries& series : panel) {
    if (groups.empty() || groups.back().size() == kMostSeries ||
        (is_crowded && placement(groups.back().front()) != placement(series))) {
      groups.emplace_back(&series, 0);
    }
    groups.back() = {groups.back().data(), groups.back().size() + 1};
  }
  return groups;
}

}  // namespace

std::string size_section(ReportRuns runs) {
  constexpr std::size_t kMostCharts = 24;
  FirstCharts charts(kMostCharts);
  for (auto& panel : size_panels(runs)) {
    std::vector<SizeSeries>& all = panel.second;
    // A single size is no curve, but a prediction or a layout is worth seeing beside one.
    const auto is_curve = [](const SizeSeries& series) { return series.cases.size() > 1; };
    if (std::ranges::none_of(all, is_curve)) {
      continue;
    }
    std::stable_partition(all.begin(), all.end(), is_curve);
    const std::vector<std::span<SizeSeries>> groups = chart_groups(all);
    for (std::size_t group = 0; group < groups.size(); ++group) {
      const std::string part =
          groups.size() > 1 ? fmt::format(" ({} of {})", group + 1, groups.size()) : "";
      charts.add([&] { return size_charts(panel.first, groups[group], part); });
    }
  }
  return section("sizes", "Latency and bandwidth by size",
                 "A bar runs from the fastest launch to the slowest. For a single launch it is the "
                 "median's 95% interval, and for a prediction its range.",
                 charts.html("pairs of charts"));
}

}  // namespace collbench
