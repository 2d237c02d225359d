#include "collbench/results/table.hpp"

#include <fmt/ranges.h>

#include "collbench/base/text.hpp"
#include "collbench/results/model_totals.hpp"
#include "collbench/results/step_breakdown.hpp"
#include "collbench/results/stragglers.hpp"

namespace collbench {
namespace {

constexpr std::size_t kMostNamed = 4;

std::string hosts_text(std::span<const RankInfo> ranks) {
  const std::set<std::string> hosts = hosts_of(ranks);
  return count_of(hosts.size(), "host") + ": " +
         first_few({hosts.begin(), hosts.end()}, kMostNamed);
}

// Such as "2 x A, 1 x B".
std::string devices_text(const std::vector<RankInfo>& ranks) {
  const auto tally = [](const auto& alike) {
    return fmt::format("{} x {}", alike.size(), alike[0].device);
  };
  return first_few(mapped(grouped_by(ranks, &RankInfo::device), tally), kMostNamed);
}

std::string metric_text(const MetricValue& each, TimeUnit unit) {
  const Metric& metric = *each.metric;
  return fmt::format("{} {}", metric.label,
                     metric.unit == "us"  ? unit.text(each.value)
                     : metric.unit == "%" ? fmt::format("{:.0f}%", each.value)
                                          : fmt::format("{:.2f}{}", each.value, metric.unit));
}

std::string overlap_lines(const CaseRecord& record, TimeUnit unit) {
  std::vector<std::string> times;
  std::vector<std::string> ratios;
  for (const MetricValue& each : record.metrics) {
    if (each.metric->topic == MetricTopic::overlap) {
      (each.metric->unit == "us" ? times : ratios).push_back(metric_text(each, unit));
    }
  }
  ratios.insert(ratios.begin(), "together " + unit.text(record.time_us));
  return times.empty() ? ""
                       : fmt::format("  overlap: {}\n           {}\n", fmt::join(times, ", "),
                                     fmt::join(ratios, ", "));
}

std::string group_line(const CaseRecord& record, const RunInfo& info, TimeUnit unit) {
  const Metrics& metrics = record.metrics;
  if (metrics["groups"] < 2) {
    return "";
  }
  const auto slowest = static_cast<std::size_t>(*metrics["slowest_group"]);
  const std::vector<int>& ranks = info.partition->groups.at(slowest);
  const auto members =
      mapped(ranks, [&](int rank) { return info.ranks.at(static_cast<std::size_t>(rank)); });
  const auto spread = metrics["group_spread_pct"];
  return fmt::format("  slowest group: {} ({}; {}) at {}; fastest {}; spread {}\n", slowest,
                     list_ranks(ranks), hosts_text(members), unit.text(*metrics["group_max_us"]),
                     unit.text(*metrics["group_min_us"]),
                     spread ? fmt::format("{:.1f}%", *spread) : kUndefined);
}

// Follows a case's last repetition, and looks back as far as its first.
std::string aggregate_line(const Run& run, std::size_t index, TimeUnit unit) {
  const CaseRecord& last = run.cases[index];
  std::vector<double> times;
  for (bool more = last.repetition > 0 && last.repetition + 1 == run.info.repetitions; more;
       --index) {
    const CaseRecord& each = run.cases[index];
    if (each.number == last.number && each.is_ok()) {
      times.push_back(each.time_us);
    }
    more = index > 0 && (each.number != last.number || each.repetition > 0);
  }
  if (times.size() < 2) {
    return "";
  }
  return fmt::format("  latency over {} repetitions: mean {}, median {}, stddev {}\n", times.size(),
                     unit.figure(mean(times)), unit.figure(median(times)),
                     unit.text(standard_deviation(times)));
}

// Whether the layout is named after its one size, as in a sweep: "4096", "4096#2" or "8@4096".
bool is_named_by_size(const Layout& layout) {
  const std::string_view name = std::string_view(layout.name).substr(0, layout.name.find('#'));
  return !layout.sizes.empty() &&
         parse_digits(name.substr(name.find('@') + 1)) == layout.sizes.front().largest();
}

std::string groups_of(const Partition& partition) {
  const auto size = static_cast<std::size_t>(partition.group_size());
  if (partition.groups.size() > 1) {
    return fmt::format("{} of {}, side by side; bytes and bandwidths are those of one",
                       count_of(partition.groups.size(), "group"), count_of(size, "rank"));
  }
  return fmt::format("one, of {}; {} idle", list_ranks(partition.groups.front()),
                     count_of(static_cast<std::size_t>(partition.job_ranks) - size, "rank"));
}

}  // namespace

Table::Table(std::span<const Case> cases, bool shows_library_uses)
    : shows_library_uses_(shows_library_uses) {
  const CaseId first = identify(cases.front());
  has_steps_ = first.kind == CaseKind::step;
  std::set<std::string_view> varying;
  for (const Case& each : cases) {
    const CaseId id = identify(each);
    // Settings can only differ if one is given, or if the strategy changes a default.
    const bool is_alike = id.settings == first.settings && id.strategy == first.strategy;
    for (const std::string_view axis :
         std::span(kAxes).first(is_alike ? kMemberAxes : kAxes.size())) {
      if (id.axis_text(axis) != first.axis_text(axis)) {
        varying.insert(axis);
      }
    }
    is_sweep_ = is_sweep_ && !has_steps_ && is_named_by_size(*id.layout);
    calls_.insert(id.calls.begin(), id.calls.end());
    bytes_width_ = std::max(bytes_width_, std::to_string(id.bytes).size());
  }
  is_sweep_ = varying.erase("layout") > 0 && is_sweep_;
  varying_axes_ = filtered(kAxes, [&](std::string_view axis) { return varying.contains(axis); });
  std::vector<std::string_view> in_labels = varying_axes_;
  in_labels.emplace_back("layout");
  title_ = " " + name_of(first, in_labels);
  std::ranges::replace(title_, '/', ' ');
  for (const Case& each : cases) {
    label_width_ = std::max(label_width_, label(identify(each)).size());
  }
}

std::string run_header(std::string_view title, const RunInfo& info, const std::string& calls) {
  std::string text = fmt::format("collbench {}:{}\n", info.version, title);
  const auto add = [&](std::string_view topic, const std::string& fact) {
    text += fmt::format("  {:<9} {}\n", topic, fact);
  };
  add("back end", fmt::format("{} ({})", info.backend, info.backend_reason));
  add("ranks", fmt::format("{} on {}", info.ranks.size(), hosts_text(info.ranks)));
  if (!info.partition->name.empty()) {
    add("groups", groups_of(*info.partition));
  }
  add("devices", devices_text(info.ranks));
  add("versions", info.libraries);
  add("call", calls);
  add("time", info.timing);
  return text;
}

std::string run_notes(const RunInfo& info) {
  const std::vector<std::string> notes = info.shown_notes();
  return notes.empty() ? "" : fmt::format("\nnote: {}\n", fmt::join(notes, "\nnote: "));
}

std::string Table::header(const RunInfo& info) const {
  return run_header(title_, info, joined(calls_)) + (has_steps_ ? "" : headings({}));
}

std::string Table::headings(TimeUnit unit) const {
  return "\n" + line(has_steps_  ? "step"
                     : is_sweep_ ? "size"
                                 : "layout",
                     {has_steps_ ? "calls" : "tensors", "bytes", unit.heading("latency"),
                      "95% interval", unit.heading("p99"), "algbw GB/s", "busbw GB/s", "repeats",
                      "check", shows_library_uses_ ? "algo/proto/channels" : ""});
}

std::string Table::rows(const Run& run, std::size_t index) const {
  const CaseRecord& record = run.cases.at(index);
  const TimeUnit unit = unit_for(record.id, record.time_us);
  std::string text = (has_steps_ || run.rankings.contains(index) ? headings(unit) : "") +
                     row(record, unit) + group_line(record, run.info, unit);
  if (record.why_ordinary_kernels) {
    text += fmt::format("  ordinary kernels: {}\n", *record.why_ordinary_kernels);
  }
  if (const auto token_us = record.metrics["token_us"]) {
    text += fmt::format("  communication takes {} a token, which allows at most {:.0f} tokens/s\n",
                        unit.text(*token_us), record.metrics["tokens_per_second"].value_or(0));
  }
  text += overlap_lines(record, unit);
  text += record.breakdown.empty() ? "" : breakdown_text(record, unit);
  text += record.per_rank ? per_rank_text(*record.per_rank, run.info) : "";
  const auto ranking = run.rankings.find(index + 1);
  return text + aggregate_line(run, index, unit) +
         (ranking == run.rankings.end() ? "" : ranking->second);
}

std::string Table::footer(const Run& run) const {
  std::vector<std::string> lines = findings(run);
  lines.emplace_back(
      "algbw is bytes / latency. busbw scales that to the traffic on each rank's link, so it can "
      "be\n"
      "compared with the link's peak on any number of ranks.");
  return fmt::format("\n{}\n{}", fmt::join(lines, "\n"), run_notes(run.info));
}

std::vector<std::string> Table::findings(const Run& run) const {
  std::vector<std::string> lines = model_total_lines(run);
  if (run.library_tuning) {
    lines.push_back(library_tuning_text(*run.library_tuning));
  }
  return lines;
}

std::optional<std::string> Table::objection(const Run& run) const {
  const auto was_skipped = [](const CaseRecord& each) {
    return each.status == CaseStatus::skipped;
  };
  if (!run.ran_to_end || !std::ranges::all_of(run.cases, was_skipped)) {
    return std::nullopt;
  }
  return "the library has refused every case, so nothing was measured; try --algo all";
}

std::string Table::row(const CaseRecord& record, TimeUnit unit) const {
  const CaseId& id = record.id;
  const Failure& failure = record.failure;
  Cells cells{std::to_string(id.layout->sizes.size()), std::to_string(id.bytes)};
  if (record.status == CaseStatus::skipped) {
    cells.push_back("skipped: " + failure.reason);
  } else if (record.failed()) {
    cells.insert(cells.end(), 6, kUndefined);
    cells.push_back(failure.wrong > 0 ? fmt::format("FAILED: {} wrong", failure.wrong) : "FAILED");
  } else {
    const auto interval = record.interval();
    cells.insert(cells.end(),
                 {unit.figure(record.time_us),
                  interval ? unit.range(interval->low, interval->high) : kUndefined,
                  unit.figure(*record.metrics["p99_us"]), figure(record.metrics["algbw_GBps"]),
                  figure(record.metrics["busbw_GBps"]), std::to_string(record.iterations),
                  record.checked ? "ok" : "off", uses_text(record.library_uses)});
  }
  return line(label(id), cells);
}

std::string Table::label(const CaseId& id) const {
  // As -b and -e count it: the bytes of one whole tensor.
  std::string text =
      is_sweep_ ? short_bytes(
                      static_cast<double>(id.tensor_bytes) / static_cast<double>(id.tensors), false)
                : id.layout->name;
  for (const std::string_view axis : varying_axes_) {
    const std::string part = id.axis_text(axis);
    text += part.empty() ? "" : " " + part;
  }
  const auto& part = id.layout->part_of_model;
  return part && part->units > 1 ? fmt::format("{} (x{})", text, part->units) : text;
}

std::string Table::line(std::string_view label, const Cells& cells) const {
  const std::array<std::size_t, 10> widths{7, bytes_width_, 10, 16, 7, 10, 10, 7, 5, 0};
  std::string text = fmt::format("{:<{}}", label, label_width_);
  for (std::size_t column = 0; column < cells.size() && !cells[column].empty(); ++column) {
    text += fmt::format("  {:>{}}", cells[column], widths.at(column));
  }
  return text + "\n";
}

}  // namespace collbench
