#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <iterator>

#include "collbench/base/text.hpp"
#include "collbench/results/figure.hpp"
#include "collbench/tools/report/bar_chart.hpp"
#include "collbench/tools/report/html.hpp"
#include "collbench/tools/report/sections.hpp"

namespace collbench {
namespace {

ChartBar share_bar(const SavedShare& share) {
  std::string label = as_words(share.phase);
  label += share.call.empty() ? "" : fmt::format(": {}", share.call);
  return {.label = label,
          .bar = {0, share.time_us / 1e3},
          .part = share.copy_us > 0 ? std::optional(Interval{(share.time_us - share.copy_us) / 1e3,
                                                             share.time_us / 1e3})
                                    : std::nullopt,
          .value = fmt::format("{}  {}", time_text(share.time_us),
                               count_of(static_cast<std::uint64_t>(share.collectives), "call")),
          .tip = fmt::format("{}\n{} in {}\nof which copies {}", label, short_bytes(share.bytes),
                             time_text(share.time_us), time_text(share.copy_us))};
}

std::string step_charts(const ReportRun& run, const SavedCase& step) {
  constexpr std::size_t kMostCalls = 10;
  std::vector<ChartBar> phases;
  std::ranges::transform(step.phases, std::back_inserter(phases), share_bar);
  std::vector<ChartBar> calls;
  std::ranges::transform(step.breakdown, std::back_inserter(calls), share_bar);
  std::ranges::stable_sort(calls, std::greater(),
                           [](const ChartBar& each) { return each.bar.high; });
  calls.resize(std::min(calls.size(), kMostCalls));
  std::vector<ChartBar> overlap;
  for (const auto& part : {std::pair{"communication alone", "comm_us"},
                           {"compute alone", "compute_us"},
                           {"together", "real_time"},
                           {"exposed", "exposed_us"}}) {
    if (const auto time = step.counter(part.second); time && step.counter("comm_us")) {
      overlap.push_back({.label = part.first,
                         .bar = {0, *time / 1e3},
                         .colour = kGreen,
                         .value = time_text(*time),
                         .tip = fmt::format("{}: {}", part.first, time_text(*time))});
    }
  }
  return bar_chart(run.about(fmt::format("Phases of {}", step.name)), "Time (ms)", phases) +
         bar_chart("Its longest calls, by elements", "Time (ms)", calls) +
         left_out_note(kMostCalls, step.breakdown.size(), "sizes") +
         bar_chart("With compute", "Time (ms)", overlap);
}

// A prediction has only each phase's time.
std::string predicted_step_chart(const ReportRun& run, const SavedCase& step) {
  std::vector<ChartBar> phases;
  for (const auto& counter : step.counters) {
    if (counter.first.ends_with("_us") && !counter.first.starts_with("ci_")) {
      const std::string label = as_words(counter.first.substr(0, counter.first.rfind('_')));
      phases.push_back({.label = label,
                        .bar = {0, counter.second / 1e3},
                        .value = time_text(counter.second),
                        .tip = fmt::format("{}: {}, predicted", label, time_text(counter.second))});
    }
  }
  return bar_chart(run.about(fmt::format("Predicted phases of {}", step.name)), "Time (ms)",
                   phases);
}

}  // namespace

std::string steps_section(ReportRuns runs) {
  FirstCharts steps(kMostBarCharts);
  for (const ReportRun& run : runs) {
    for (const CaseRuns& each : run.set->cases()) {
      if (!each.measured.empty() && each.typical().parts.is_step()) {
        steps.add([&] {
          return run.set->is_predicted() ? predicted_step_chart(run, each.typical())
                                         : step_charts(run, each.typical());
        });
      }
    }
  }
  return section(
      "steps", "Training steps",
      "Where a step's time goes, in its middle launch. The orange end of a bar is spent copying.",
      steps.html("steps"));
}

}  // namespace collbench
