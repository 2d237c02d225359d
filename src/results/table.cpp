#include "collbench/results/table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>

#include "collbench/base/text.hpp"
#include "collbench/results/figure.hpp"
#include "collbench/results/metrics.hpp"
#include "collbench/results/model_totals.hpp"
#include "collbench/results/overlap.hpp"
#include "collbench/results/ranking_text.hpp"
#include "collbench/results/statistics.hpp"
#include "collbench/results/step_breakdown.hpp"
#include "collbench/results/stragglers.hpp"

namespace collbench {
namespace {

constexpr std::size_t kLayoutPart = 1;

// "2 x A, 1 x B", cut short for a large cluster.
std::string tally(const std::vector<RankInfo>& ranks, std::string RankInfo::*field,
                  bool with_counts) {
  constexpr std::size_t kMostShown = 4;
  std::map<std::string, std::size_t> counts;
  for (const RankInfo& rank : ranks) {
    ++counts[rank.*field];
  }
  std::vector<std::string> shown;
  for (const auto& entry : counts) {
    if (shown.size() == kMostShown) {
      shown.push_back(fmt::format("and {} more", counts.size() - kMostShown));
      break;
    }
    shown.push_back(with_counts ? fmt::format("{} x {}", entry.second, entry.first) : entry.first);
  }
  const std::string list = fmt::format("{}", fmt::join(shown, ", "));
  return with_counts ? list : fmt::format("{}: {}", count_of(counts.size(), "host"), list);
}

std::string group_line(const CaseResult& result, const RunInfo& info) {
  if (!result.measurement || result.measurement->group_median_us.size() < 2) {
    return "";
  }
  const GroupSpread spread = group_spread(*result.measurement).value();
  const std::vector<int>& ranks = info.partition->groups.at(spread.slowest);
  std::vector<RankInfo> members;
  members.reserve(ranks.size());
  for (const int rank : ranks) {
    members.push_back(info.ranks.at(static_cast<std::size_t>(rank)));
  }
  return fmt::format("  slowest group: {} ({}; {}) at {} us; fastest {} us; spread {}\n",
                     spread.slowest, list_ranks(ranks), tally(members, &RankInfo::host, false),
                     figure(spread.max_us), figure(spread.min_us),
                     spread.percent ? fmt::format("{:.1f}%", *spread.percent) : kUndefined);
}

// After a case's last repetition.
std::string aggregate_line(const Run& run, std::size_t result) {
  const CaseResult& last = run.results[result];
  std::vector<double> latencies;
  for (bool more = last.repetition > 0 && last.repetition + 1 == run.info.repetitions; more;
       --result) {
    const CaseResult& each = run.results[result];
    if (each.number == last.number && each.measurement) {
      latencies.push_back(median(each.measurement->samples_us));
    }
    more = result > 0 && (each.number != last.number || each.repetition > 0);
  }
  if (latencies.size() < 2) {
    return "";
  }
  return fmt::format("  latency over {} repetitions: mean {}, median {}, stddev {} us\n",
                     latencies.size(), figure(mean(latencies)), figure(median(latencies)),
                     figure(standard_deviation(latencies)));
}

// That of the comparison which ends just before this result, if one does.
std::string ranking_before(const Run& run, std::size_t result) {
  const auto end_of = [](const Comparison& each) { return each.first + each.count; };
  const auto found = std::ranges::lower_bound(run.comparisons, result, {}, end_of);
  return found != run.comparisons.end() && end_of(*found) == result
             ? comparison_text(run.results_of(*found), *found)
             : "";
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

Table::Table(std::span<const CaseId> cases) : has_steps_(cases.front().step != nullptr) {
  const std::vector<NamePart> first = name_parts(cases.front());
  varies_.resize(first.size());
  varies_[kLayoutPart] = true;
  for (const CaseId& id : cases) {
    const std::vector<NamePart> parts = name_parts(id);
    for (std::size_t part = 0; part < parts.size(); ++part) {
      varies_[part] = varies_[part] || parts[part].text != first[part].text;
    }
    calls_.insert(id.calls.begin(), id.calls.end());
  }
  for (std::size_t part = 0; part < first.size(); ++part) {
    title_ += varies_[part] || first[part].is_default ? "" : fmt::format(" {}", first[part].text);
  }
  label_width_ = std::string_view("layout").size();
  bytes_width_ = std::string_view("bytes").size();
  for (const CaseId& id : cases) {
    label_width_ = std::max(label_width_, label(id).size());
    bytes_width_ = std::max(bytes_width_, std::to_string(id.bytes).size());
  }
}

std::string run_header(std::string_view title, const RunInfo& info, const std::string& calls) {
  std::string text = fmt::format("collbench {}:{}\n", info.version, title);
  const auto add = [&](std::string_view topic, const std::string& fact) {
    text += fmt::format("  {:<9} {}\n", topic, fact);
  };
  add("back end", fmt::format("{} ({})", info.backend, info.backend_reason));
  add("ranks",
      fmt::format("{} on {}", info.ranks.size(), tally(info.ranks, &RankInfo::host, false)));
  if (!info.partition->name.empty()) {
    add("groups", groups_of(*info.partition));
  }
  add("devices", tally(info.ranks, &RankInfo::device, true));
  add("versions", info.libraries);
  add("call", calls);
  add("time", info.timing);
  for (const std::string& note : info.header_notes()) {
    add("note", note);
  }
  return text;
}

std::string Table::header(const RunInfo& info) const {
  return run_header(title_, info, fmt::format("{}", fmt::join(calls_, ", "))) + columns();
}

std::string Table::columns() const {
  return fmt::format("\n{}",
                     line(has_steps_ ? "step" : "layout",
                          {has_steps_ ? "calls" : "tensors", "bytes", "latency us", "95% interval",
                           "p99 us", "algbw GB/s", "busbw GB/s", "repeats", "check"}));
}

std::string Table::rows(const Run& run, std::size_t result) const {
  const CaseResult& last = run.results.at(result);
  const bool is_apart = result > 0 && (has_steps_ || !ranking_before(run, result).empty());
  std::string text = (is_apart ? columns() : "") + row(last) + group_line(last, run.info);
  if (const auto& measurement = last.measurement) {
    if (measurement->why_ordinary_kernels) {
      text += fmt::format("  ordinary kernels: {}\n", *measurement->why_ordinary_kernels);
    }
    text += overlap_text(*measurement) + breakdown_text(last);
    text += measurement->per_rank ? per_rank_text(*measurement->per_rank, run.info) : "";
  }
  return text + aggregate_line(run, result) + ranking_before(run, result + 1);
}

std::string Table::footer(const Run& run) const {
  const std::vector<std::string> lines = findings(run);
  return lines.empty() ? "" : fmt::format("\n{}\n", fmt::join(lines, "\n"));
}

std::vector<std::string> Table::findings(const Run& run) const {
  return model_total_lines(run.results);
}

std::string Table::row(const CaseResult& result) const {
  const CaseId& id = result.id;
  std::vector<std::string> cells{std::to_string(id.layout->sizes.size()), std::to_string(id.bytes)};
  if (result.skipped) {
    std::string text = line(label(id), cells);
    return text.insert(text.size() - 1, fmt::format("  skipped: {}", result.failure.reason));
  }
  if (!result.measurement) {
    cells.insert(cells.end(), 6, kUndefined);
    cells.push_back(result.failure.wrong > 0 ? fmt::format("FAILED: {} wrong", result.failure.wrong)
                                             : "FAILED");
    return line(label(id), cells);
  }
  const Summary summary = summarize(result.measurement->samples_us);
  const double moving_us = communication_us(*result.measurement);
  const std::string interval =
      summary.interval
          ? fmt::format("{} to {}", figure(summary.interval->low), figure(summary.interval->high))
          : kUndefined;
  cells.insert(cells.end(),
               {figure(summary.median), interval, figure(summary.p99),
                figure(algorithm_bandwidth(id, moving_us)), figure(bus_bandwidth(id, moving_us)),
                std::to_string(result.measurement->samples_us.size()),
                result.measurement->checked ? "ok" : "off"});
  return line(label(id), cells);
}

std::string Table::label(const CaseId& id) const {
  std::vector<std::string> own;
  const std::vector<NamePart> parts = name_parts(id);
  for (std::size_t part = 0; part < parts.size(); ++part) {
    if (varies_[part] && !parts[part].text.empty()) {
      own.push_back(parts[part].text);
    }
  }
  if (const auto& part = id.layout->part_of_model; part && part->units > 1) {
    own.push_back(fmt::format("(x{})", part->units));
  }
  return fmt::format("{}", fmt::join(own, " "));
}

std::string Table::line(const std::string& label, const std::vector<std::string>& cells) const {
  const std::array<std::size_t, 9> widths{7, bytes_width_, 10, 16, 7, 10, 10, 7, 5};
  std::string text = fmt::format("{:<{}}", label, label_width_);
  for (std::size_t column = 0; column < cells.size(); ++column) {
    text += fmt::format("  {:>{}}", cells[column], widths.at(column));
  }
  return text + "\n";
}

}  // namespace collbench
