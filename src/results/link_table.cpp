#include "collbench/results/link_table.hpp"

#include <fmt/ranges.h>

#include "collbench/base/text.hpp"
#include "collbench/results/table.hpp"

namespace collbench {
namespace {

// Long names head only the rows, and the columns go by number.
std::string matrix_text(const LinkMatrix& matrix, const std::vector<LinkEnd>& ends) {
  constexpr std::size_t kLongestHeading = 10;
  const bool numbered = std::ranges::any_of(
      ends, [](const LinkEnd& end) { return end.label.size() > kLongestHeading; });
  std::vector<Cells> lines{{"from \\ to"}};
  for (std::size_t from = 0; from < ends.size(); ++from) {
    const std::string& label = ends[from].label;
    lines.front().push_back(numbered ? fmt::format("[{}]", from) : label);
    lines.push_back({numbered ? fmt::format("[{}] {}", from, label) : label});
    append(lines.back(), mapped(matrix[from], figure));
  }
  return in_columns(lines, 1);
}

std::string medians_text(const LinkMap& map, const std::vector<LinkEnd>& ends) {
  const auto median_of = [&](auto cell) {
    const std::vector<double> values = present_in(numbers_below(ends.size()), cell);
    return values.empty() ? kUndefined : figure(median(values));
  };
  std::vector<Cells> lines{{"", "sends GB/s", "receives GB/s", "latency us"}};
  for (std::size_t end = 0; end < ends.size(); ++end) {
    lines.push_back({ends[end].label,
                     median_of([&](std::size_t peer) { return map.bandwidth[end][peer]; }),
                     median_of([&](std::size_t peer) { return map.bandwidth[peer][end]; }),
                     median_of([&](std::size_t peer) { return map.latency_us[end][peer]; })});
  }
  return in_columns(lines, 1);
}

}  // namespace

std::string LinkTable::header(const RunInfo& info) const {
  const std::size_t ends = info.link_ends.size();
  return run_header(
      fmt::format(" {} links, {} over each", ends * (ends - 1), count_of(transfer_.bytes, "byte")),
      info, joined(transfer_.calls));
}

std::string LinkTable::footer(const Run& run) const {
  constexpr std::size_t kWidestMatrix = 32;
  const std::vector<LinkEnd>& ends = run.info.link_ends;
  const LinkMap& map = run.links;
  const std::string figures =
      ends.size() > kWidestMatrix
          ? "\nmedians; --benchmark_out has the matrices\n" + medians_text(map, ends)
          : fmt::format("\nbandwidth GB/s\n{}\nlatency us\n{}", matrix_text(map.bandwidth, ends),
                        matrix_text(map.latency_us, ends));
  return fmt::format("\n{}\n{}{}", fmt::join(findings(run), "\n"), figures, run_notes(run.info));
}

std::vector<std::string> LinkTable::findings(const Run& run) const {
  constexpr std::size_t kMostShown = 20;
  const std::vector<LinkEnd>& ends = run.info.link_ends;
  const LinkMap& map = run.links;
  const std::vector<SlowSpot>& spots = map.slow;
  auto lines =
      mapped(std::span(spots).first(std::min(spots.size(), kMostShown)), &SlowSpot::message);
  if (spots.size() > kMostShown) {
    lines.push_back(
        fmt::format("and {} more, which --benchmark_out lists", spots.size() - kMostShown));
  }
  const std::size_t measured = count_where(run.cases, &CaseRecord::is_ok);
  if (const std::size_t links = ends.size() * (ends.size() - 1); measured < links) {
    lines.push_back(fmt::format("{} of the {} links were not measured", links - measured, links));
  } else if (const auto& uneven = map.unevenness; uneven && spots.empty()) {
    lines.push_back(fmt::format(
        "uneven: {} of the {} links run at about {:.0f}% of the fastest, with no one host to blame",
        uneven->links, links, 100 * uneven->ratio));
  } else if (spots.empty()) {
    lines.emplace_back(map.is_noisy
                           ? "no host or link stands out, but only a large fault would show here"
                           : "no host or link stands out from the others");
  }
  return lines;
}

}  // namespace collbench
