// A job's diagnosis, from the JSON of collbench diagnose.
#include "collbench/results/figure.hpp"
#include "collbench/tools/report/axis.hpp"
#include "collbench/tools/report/html.hpp"
#include "collbench/tools/report/sections.hpp"

namespace collbench {
namespace {

// One kind of span. Compute has a thin band above the calls, since the two overlap.
struct TimelineBand {
  std::string_view key;
  std::string_view label;
  int colour;
  double top;
  double height;
};

constexpr auto kTimelineBands =
    std::to_array<TimelineBand>({{"compute_us", "compute", 7, 2, 5},
                                 {"wait_us", "waiting for another rank", 1, 8, 14},
                                 {"unsplit_us", "waiting or transfer", 3, 8, 14},
                                 {"transfer_us", "transfer", 0, 8, 14}});

std::string band_shape(const JsonField& row, const TimelineBand& band, const Axis& axis, double y,
                       TimeUnit unit) {
  constexpr double kThinnest = 0.3;
  const std::vector<double> edges = row[band.key].each(&JsonField::amount_or_zero);
  std::string path;
  double total_us = 0;
  for (std::size_t end = 1; end < edges.size(); end += 2) {
    const double left = axis.position_of(edges[end - 1] / unit.microseconds);
    const double width =
        std::max(kThinnest, axis.position_of(edges[end] / unit.microseconds) - left);
    path +=
        fmt::format("M{0:.1f} {1}h{2:.1f}v{3}h-{2:.1f}z", left, y + band.top, width, band.height);
    total_us += std::max(0.0, edges[end] - edges[end - 1]);
  }
  return path.empty()
             ? ""
             : fmt::format(R"(<path class="bar c{}" d="{}">{}</path>)", band.colour, path,
                           hover(fmt::format("rank {}, {}: {} in this view", row["rank"].count(),
                                             band.label, time_text(total_us))));
}

std::string timeline_figure(const JsonField& timeline, std::size_t ranks) {
  constexpr double kWidth = 1100;
  constexpr double kLeft = 190;
  constexpr double kPitch = 26;
  constexpr std::size_t kLongestLabel = 25;
  const std::vector<JsonField> rows = timeline["ranks"].items();
  const double length_us = timeline["length_us"].amount_or_zero();
  const TimeUnit unit = TimeUnit::suiting(length_us);
  const Axis axis(Axis::Kind::linear, {0, length_us / unit.microseconds}, {kLeft, kWidth - 20});
  const double bottom = kPitch * static_cast<double>(rows.size());
  std::string svg = axis.as_horizontal(fmt::format("Time ({})", unit.name), {0, bottom});
  std::string legend;
  double y = -kPitch;
  for (const JsonField& row : rows) {
    y += kPitch;
    const std::string label = fmt::format("rank {} {}", row["rank"].count(), row["host"].text());
    svg += fmt::format(R"(<g class="row"><text class="end" x="{}" y="{}">{}</text>)", kLeft - 8,
                       y + 19, escaped(shortened(trim(label), kLongestLabel)));
    svg += sum_of(kTimelineBands,
                  [&](const TimelineBand& band) { return band_shape(row, band, axis, y, unit); });
    svg += "</g>\n";
  }
  for (const TimelineBand& band : kTimelineBands) {
    if (std::ranges::any_of(rows,
                            [&](const JsonField& row) { return !row[band.key].items().empty(); })) {
      legend += fmt::format(
          R"(<li><svg class="c{}" viewBox="0 0 1 1"><path class="bar" d="M0 0h1v1H0z"/></svg>{}</li>)",
          band.colour, band.label);
    }
  }
  const std::vector<std::uint64_t> steps = timeline["steps"].each(&JsonField::count);
  return rows.empty()
             ? ""
             : svg_figure(steps.empty() ? "The ranks in the whole trace"
                                        : fmt::format("The ranks in step{} {}",
                                                      steps.size() > 1 ? "s" : "", joined(steps)),
                          {kWidth, bottom + 44}, svg,
                          fmt::format(R"(<ul class="legend">{}</ul>)", legend)) +
                   left_out_note(rows.size(), ranks, "ranks");
}

std::string job_findings(const JsonField& job) {
  std::string html;
  for (const JsonField& finding : job["findings"].required().items()) {
    const auto cost_us = finding["cost_us"].amount();
    const double step_us = job["step_us"].amount_or_zero();
    html += fmt::format(
        R"(<dt class="{}">{}</dt><dd><p>{}{}</p><p class="aside">{}</p></dd>)",
        cost_us ? "warning" : "plain", escaped(as_words(finding["kind"].text())),
        cost_us && step_us > 0
            ? fmt::format("<b>{}, {:.0f}%.</b> ", time_text(*cost_us), 100 * *cost_us / step_us)
            : "",
        escaped(finding["summary"].text()), escaped(finding["remedy"].text()));
  }
  return fmt::format(R"(<dl class="findings">{}</dl>)", html);
}

std::string job_calls(const JsonField& job) {
  constexpr std::size_t kMostShown = 30;
  const std::vector<JsonField> calls = job["calls"].items();
  std::vector<Cells> rows{
      {"Call", "Calls", "Each", "Waiting", "Transfer", "Alone", "Bus GB/s", "Benchmark"}};
  for (const JsonField& call : std::span(calls).first(std::min(calls.size(), kMostShown))) {
    const auto time_at = [&](std::string_view key) {
      return call[key] ? time_text(call[key].amount_or_zero()) : kUndefined;
    };
    rows.push_back({call["name"].text(), fmt::format("{:.4g}", call["per_step"].amount_or_zero()),
                    time_at("time_us"), time_at("wait_us"), time_at("transfer_us"),
                    time_at("alone_us"), figure(call["busbw_GBps"].amount()),
                    time_at("expected_us")});
  }
  return html_table(rows, 1) + left_out_note(kMostShown, calls.size(), "kinds of call");
}

}  // namespace

std::string job_section(const JsonField& job, std::string_view label, std::size_t number) {
  const JsonField format = job["collbench_diagnosis"];
  format.require(format.count() == 1, "1; a later release wrote it, so use that one");
  std::string html = job_findings(job) +
                     timeline_figure(job["timeline"], job["ranks"].items().size()) + job_calls(job);
  for (const std::string_view key : {"warnings", "notes"}) {
    for (const JsonField& remark : job[key].items()) {
      html += fmt::format(R"(<p class="{}">{}.</p>)", key == "notes" ? "aside" : "warning",
                          escaped(remark.text()));
    }
  }
  const std::string period = job["steps"].count() > 0 ? "a step" : "the whole trace";
  return section(
      fmt::format("job-{}", number), fmt::format("Where the time goes: {}", label),
      job["step_us"]
          ? fmt::format(
                "Costs and calls are for {}, which takes {}. The ranks' clocks are lined up "
                "by the ends of their common calls.",
                period, time_text(job["step_us"].amount_or_zero()))
          : "",
      html);
}

}  // namespace collbench
