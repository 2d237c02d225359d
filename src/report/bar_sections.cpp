#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <iterator>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "collbench/analysis/compare_output.hpp"
#include "collbench/report/bar_chart.hpp"
#include "collbench/report/contests.hpp"
#include "collbench/report/html.hpp"
#include "collbench/report/sections.hpp"
#include "collbench/results/figure.hpp"
#include "collbench/workload/text.hpp"

namespace collbench {
namespace {

constexpr std::size_t kMostBars = 24;
constexpr std::size_t kMostBarCharts = 12;
constexpr std::size_t kBlue = 0;
constexpr std::size_t kGreen = 2;
constexpr std::size_t kRed = 5;
constexpr std::size_t kGrey = 7;

// The first few, with the parts that their labels share moved to the caption.
std::string chart_of_cases(std::string_view caption, std::string_view axis_title,
                           std::vector<ChartBar> bars, std::string_view what) {
  const std::size_t total = bars.size();
  bars.resize(std::min(total, kMostBars));
  std::vector<std::string> labels(bars.size());
  std::ranges::transform(bars, labels.begin(), &ChartBar::label);
  std::string shared;
  labels = distinct_parts(labels, shared);
  for (std::size_t bar = 0; bar < bars.size(); ++bar) {
    bars[bar].label = labels[bar];
  }
  return bar_chart(fmt::format("{} {}", caption, shared), axis_title, bars) +
         left_out_note(kMostBars, total, what);
}

ChartBar change_bar(const ComparedCase& each) {
  const Change& change = each.change;
  const auto percent = [](double ratio) { return 100 * (ratio - 1); };
  // An interval that says nothing would flatten every other bar.
  const double farthest = std::max(3.0, 2 * change.ratio());
  return {
      .label = fmt::format("{}/{}", each.name, short_bytes(each.bytes)),
      .bar = {0, percent(change.ratio())},
      .colour = change.verdict == Verdict::slower   ? kRed
                : change.verdict == Verdict::faster ? kBlue
                                                    : kGrey,
      .whisker =
          Interval{percent(change.interval.low), percent(std::min(change.interval.high, farthest))},
      .value = fmt::format("{} {}", percent_change(change.ratio()), name_of(change.verdict)),
      .tip = fmt::format("{}\nfrom {} to {}\n95% interval {}", each.name, time_text(change.old_us),
                         time_text(change.new_us), change_interval(change))};
}

std::string contest_chart(const ReportRun& run, const Contest& contest) {
  std::vector<ChartBar> bars;
  const double best = contest.entrants.front()->time_us();
  for (const CaseRuns* const each :
       std::span(contest.entrants).first(std::min(contest.entrants.size(), kMostBars))) {
    const bool is_tied = !bars.empty() && contest.is_tied_with(*each);
    bars.push_back(
        {.label = way_of(each->typical().parts),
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
         left_out_note(kMostBars, contest.entrants.size(), "ways to launch");
}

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
      return std::pair(parse_case_name(each.name).value().without({"layout"}), each.bytes);
    });
    std::vector<ChartBar> bars;
    std::ranges::transform(cases, std::back_inserter(bars), change_bar);
    html += chart_of_cases(fmt::format("From {} to {}:", runs.front().label, run.label),
                           "Change in latency (%)", std::move(bars),
                           "cases: the clear changes, then the largest");
  }
  return section(
      "changes", "Changes",
      "Each case's change, with its 95% interval. The verdicts are those of collbench compare.",
      html);
}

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

std::string steps_section(ReportRuns runs) {
  FirstCharts steps(kMostBarCharts);
  for (const ReportRun& run : runs) {
    for (const CaseRuns& each : run.set->cases()) {
      if (!each.measured.empty() && each.typical().parts.collective == "step") {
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
