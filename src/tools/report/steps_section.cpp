#include "collbench/base/text.hpp"
#include "collbench/results/step_breakdown.hpp"
#include "collbench/tools/report/bar_chart.hpp"
#include "collbench/tools/report/html.hpp"
#include "collbench/tools/report/sections.hpp"

namespace collbench {
namespace {

constexpr std::size_t kMostCalls = 10;

// Charts one step, in the unit that suits its time.
class StepCharts {
 public:
  StepCharts(const ReportRun& run, const CaseRecord& step)
      : run_(run), step_(step), unit_(TimeUnit::suiting(step.time_us)) {}

  std::string html() const {
    // A prediction has only each phase's time.
    if (run_.set->is_predicted()) {
      return chart(run_.about("Predicted phases of " + step_.name),
                   metric_bars(MetricTopic::phase, kBlue, ", predicted"));
    }
    std::vector<ChartBar> overlap = metric_bars(MetricTopic::overlap, kGreen, "");
    if (!overlap.empty()) {
      overlap.push_back(time_bar("together", step_.time_us, kGreen, ""));
    }
    std::string html = shares_chart(run_.about("Phases of " + step_.name), step_.phases) +
                       shares_chart("Its kinds of group", step_.group_kinds);
    for (const StepShare& kind :
         step_.group_kinds.empty() ? std::vector<StepShare>(1) : step_.group_kinds) {
      const auto calls = filtered(step_.breakdown,
                                  [&](const StepShare& each) { return each.group == kind.group; });
      html += shares_chart(fmt::format("Its longest calls{}{}, by elements",
                                       kind.group.empty() ? "" : " in ", kind.group),
                           std::span(calls).first(std::min(calls.size(), kMostCalls))) +
              left_out_note(kMostCalls, calls.size(), "sizes");
    }
    return html + chart(run_.about("With compute: " + step_.name), overlap);
  }

 private:
  std::string chart(std::string_view caption, std::span<const ChartBar> bars) const {
    return bar_chart(caption, fmt::format("Time ({})", unit_.name == "us" ? "µs" : unit_.name),
                     bars);
  }

  ChartBar time_bar(std::string_view label, double time_us, std::size_t colour,
                    std::string_view remark) const {
    return {.label = std::string(label),
            .bar = {0, time_us / unit_.microseconds},
            .colour = colour,
            .value = time_text(time_us),
            .tip = fmt::format("{}: {}{}", label, time_text(time_us), remark)};
  }

  std::vector<ChartBar> metric_bars(MetricTopic topic, std::size_t colour,
                                    std::string_view remark) const {
    std::vector<ChartBar> bars;
    for (const MetricValue& each : step_.metrics) {
      if (each.metric->topic == topic && each.metric->unit == "us") {
        bars.push_back(time_bar(each.metric->label, each.value, colour, remark));
      }
    }
    return bars;
  }

  std::string shares_chart(std::string_view caption, std::span<const StepShare> shares) const {
    std::vector<ChartBar> bars;
    for (const StepShare& share : shares) {
      const std::string label = (share.phase.empty() ? share.group : as_words(share.phase)) +
                                (share.collective.empty() ? "" : ": " + call_text(share));
      ChartBar& bar = bars.emplace_back(
          time_bar(label, share.time_us, kBlue,
                   fmt::format("\n{}, copies {}", short_bytes(static_cast<double>(share.bytes)),
                               time_text(share.copy_us))));
      bar.value += "  " + count_of(share.calls, "call");
      bar.label += share.hosts > 1 && share.collective.empty() ? ", across hosts" : "";
      if (share.copy_us > 0) {
        bar.parts = {{{bar.bar.high - share.copy_us / unit_.microseconds, bar.bar.high}, kOrange}};
      }
    }
    return chart(caption, bars);
  }

  const ReportRun& run_;
  const CaseRecord& step_;
  TimeUnit unit_;
};

}  // namespace

std::string steps_section(ReportRuns runs) {
  FirstCharts steps(kMostBarCharts);
  for (const ReportRun& run : runs) {
    for (const CaseLaunches& each : run.set->cases()) {
      if (!each.measured.empty() && each.typical().id.kind == CaseKind::step &&
          !is_planned_layout(each.typical())) {
        steps.add([&] { return StepCharts(run, each.typical()).html(); });
      }
    }
  }
  return section(
      "steps", "Training steps",
      "Where a step's time goes, in its middle launch. The orange end of a bar is spent copying.",
      steps.html("steps"));
}

}  // namespace collbench
