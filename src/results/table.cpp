#include "collbench/results/table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "collbench/results/metrics.hpp"
#include "collbench/results/statistics.hpp"
#include "collbench/workload/text.hpp"

namespace collbench {
namespace {

constexpr std::size_t kLayoutPart = 1;
constexpr const char* kUndefined = "-";

// Four significant digits, without an exponent.
std::string figure(std::optional<double> value) {
  if (!value) {
    return kUndefined;
  }
  const int magnitude = *value > 0 ? static_cast<int>(std::floor(std::log10(*value))) : 3;
  return fmt::format("{:.{}f}", *value, std::clamp(3 - magnitude, 0, 6));
}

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

}  // namespace

Table::Table(std::span<const CaseId> cases) : shared_parts_(name_parts(cases.front())) {
  shared_parts_[kLayoutPart].clear();
  for (const CaseId& id : cases) {
    std::vector<std::string> parts = name_parts(id);
    parts.resize(shared_parts_.size());
    for (std::size_t part = 0; part < parts.size(); ++part) {
      if (parts[part] != shared_parts_[part]) {
        shared_parts_[part].clear();
      }
    }
  }
  label_width_ = std::string_view("layout").size();
  bytes_width_ = std::string_view("bytes").size();
  for (const CaseId& id : cases) {
    label_width_ = std::max(label_width_, label(id).size());
    bytes_width_ = std::max(bytes_width_, std::to_string(id.bytes).size());
  }
}

std::string Table::header(const RunInfo& info) const {
  std::vector<std::string> shared = shared_parts_;
  std::erase(shared, "");
  std::string text = fmt::format("collbench {}: {}\n", info.version, fmt::join(shared, " "));
  const auto add = [&](std::string_view topic, const std::string& fact) {
    text += fmt::format("  {:<9} {}\n", topic, fact);
  };
  add("back end", fmt::format("{} ({})", info.backend, info.backend_reason));
  add("ranks",
      fmt::format("{} on {}", info.ranks.size(), tally(info.ranks, &RankInfo::host, false)));
  add("devices", tally(info.ranks, &RankInfo::device, true));
  add("versions", info.libraries);
  add("time", info.timing);
  for (const std::string& note : info.notes) {
    add("note", note);
  }
  return text + "\n" +
         line("layout", {"tensors", "bytes", "latency us", "95% interval", "p99 us", "algbw GB/s",
                         "busbw GB/s", "repeats", "check"});
}

std::string Table::rows(const Run& run, std::size_t result) const {
  const CaseResult& last = run.results.at(result);
  std::vector<double> latencies;
  if (last.repetition + 1 == run.info.repetitions) {
    for (const CaseResult& each :
         std::span(run.results).first(result + 1).last(run.info.repetitions)) {
      if (each.measurement) {
        latencies.push_back(median(each.measurement->samples_us));
      }
    }
  }
  if (latencies.size() < 2) {
    return row(last);
  }
  return fmt::format("{}  latency over {} repetitions: mean {}, median {}, stddev {} us\n",
                     row(last), latencies.size(), figure(mean(latencies)),
                     figure(median(latencies)), figure(standard_deviation(latencies)));
}

std::string Table::row(const CaseResult& result) const {
  const CaseId& id = result.id;
  std::vector<std::string> cells{std::to_string(id.layout->counts.size()),
                                 std::to_string(id.bytes)};
  if (!result.measurement) {
    cells.insert(cells.end(), 6, kUndefined);
    cells.push_back(result.failure.wrong > 0 ? fmt::format("FAILED: {} wrong", result.failure.wrong)
                                             : "FAILED");
    return line(label(id), cells);
  }
  const Summary summary = summarize(result.measurement->samples_us);
  const std::string interval =
      summary.interval
          ? fmt::format("{} to {}", figure(summary.interval->low), figure(summary.interval->high))
          : kUndefined;
  cells.insert(cells.end(), {figure(summary.median), interval, figure(summary.p99),
                             figure(algorithm_bandwidth(id, summary.median)),
                             figure(bus_bandwidth(id, summary.median)),
                             std::to_string(result.measurement->samples_us.size()),
                             result.measurement->checked ? "ok" : "off"});
  return line(label(id), cells);
}

std::string Table::label(const CaseId& id) const {
  std::vector<std::string> own;
  const std::vector<std::string> parts = name_parts(id);
  for (std::size_t part = 0; part < parts.size(); ++part) {
    if (part >= shared_parts_.size() || shared_parts_[part].empty()) {
      own.push_back(parts[part]);
    }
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
