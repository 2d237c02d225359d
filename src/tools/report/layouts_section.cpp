// The layouts that `collbench plan` has ranked.

#include <algorithm>

#include "collbench/base/text.hpp"
#include "collbench/results/figure.hpp"
#include "collbench/tools/report/bar_chart.hpp"
#include "collbench/tools/report/html.hpp"
#include "collbench/tools/report/sections.hpp"

namespace collbench {
namespace {

std::string layout_label(const CaseId& id) {
  const auto axes = mapped(std::array{"tp", "pp", "dp", "cp", "ep", "fsdp"},
                           [&](const char* degree) { return id.axis_text(degree); });
  return fmt::format("{} {}", id.strategy,
                     joined(filtered(axes, [](const auto& axis) { return !axis.empty(); }), " "));
}

ChartBar layout_bar(const CaseRecord& layout, TimeUnit unit) {
  const auto scaled = [&](double low_us, double high_us) {
    return Interval{low_us / unit.microseconds, high_us / unit.microseconds};
  };
  const double compute_us = layout.metrics["compute_us"].value_or(0);
  const double idle_us = compute_us + layout.metrics["bubble_us"].value_or(0);
  const Interval range = layout.interval().value_or(Interval{layout.time_us, layout.time_us});
  ChartBar bar{.label = layout_label(layout.id),
               .bar = scaled(0, compute_us),
               .colour = kBlue,
               .whisker = scaled(range.low, range.high),
               .value = fmt::format("{}  {}", time_text(layout.time_us),
                                    short_bytes(layout.metrics["memory_bytes"].value_or(0))),
               .tip = layout.name};
  for (const BarPart& part : {BarPart{scaled(compute_us, idle_us), kGrey},
                              BarPart{scaled(idle_us, layout.time_us), kOrange}}) {
    if (part.span.high > part.span.low) {
      bar.parts.push_back(part);
    }
  }
  for (const MetricValue& each : layout.metrics) {
    if (each.metric->topic == MetricTopic::overlap && each.value > 0) {
      bar.tip += fmt::format("\n{}: {}", each.metric->label, time_text(each.value));
    }
  }
  return bar;
}

std::string layouts_chart(const ReportRun& run) {
  const auto planned = filtered(run.set->cases(), [](const CaseLaunches& each) {
    return !each.measured.empty() && is_planned_layout(each.typical());
  });
  auto layouts = mapped(planned, [](const CaseLaunches& each) { return &each.typical(); });
  if (layouts.empty()) {
    return "";
  }
  std::ranges::stable_sort(layouts, {}, &CaseRecord::time_us);
  layouts.resize(std::min(layouts.size(), kMostBars));
  const CaseRecord& best = *layouts.front();
  const TimeUnit unit = TimeUnit::suiting(best.time_us);
  return bar_chart(
             run.about(
                 fmt::format("{} on {}", best.id.layout->name, count_of(best.id.ranks, "GPU"))),
             fmt::format("Predicted step ({})", unit.name == "us" ? "µs" : unit.name),
             mapped(layouts, [&](const CaseRecord* each) { return layout_bar(*each, unit); })) +
         left_out_note(kMostBars, planned.size(), "layouts");
}

}  // namespace

std::string layouts_section(ReportRuns runs) {
  return section("layouts", "Parallel layouts",
                 "The predicted step of each layout, the fastest first, with its range and the "
                 "memory of a GPU. Blue is compute, grey is the pipeline's bubble, and orange is "
                 "exposed communication.",
                 sum_of(runs, layouts_chart));
}

}  // namespace collbench
