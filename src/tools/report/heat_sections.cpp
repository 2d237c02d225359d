#include <fmt/format.h>

#include <cmath>

#include "collbench/tools/report/heat_map.hpp"
#include "collbench/tools/report/html.hpp"
#include "collbench/tools/report/sections.hpp"

namespace collbench {
namespace {

constexpr std::size_t kMostMaps = 8;

using RankValues = std::vector<std::optional<double>>;

// In percent of the case's latency. Empty with fewer than two ranks.
RankValues rank_row(const CaseRecord& each, bool wants_lateness) {
  RankValues values = each.rank_median_us;
  if (wants_lateness) {
    const auto& per_rank = each.per_rank;
    values.assign(per_rank ? values.size() : 0, std::nullopt);
    for (const RankTimes& rank : per_rank ? per_rank->ranks : std::vector<RankTimes>()) {
      if (rank.rank < std::ssize(values)) {
        values[static_cast<std::size_t>(rank.rank)] = rank.lateness_us;
      }
    }
  }
  const std::vector<double> present = present_in(values);
  if (present.size() < 2 || each.time_us == 0) {
    return {};
  }
  const double base = wants_lateness ? 0 : median(present);
  for (std::optional<double>& value : values) {
    value = value ? std::optional(std::round(1000 * (*value - base) / each.time_us) / 10) : value;
  }
  return values;
}

std::string rank_map(const ReportRun& run, bool wants_lateness) {
  constexpr std::size_t kMostRows = 24;
  struct CaseRow {
    const CaseRecord* saved;
    RankValues values;
    double farthest;
  };
  std::vector<CaseRow> rows;
  for (const CaseLaunches& each : run.set->cases()) {
    if (RankValues values =
            each.measured.empty() ? RankValues() : rank_row(each.typical(), wants_lateness);
        !values.empty()) {
      const double farthest = std::abs(
          std::ranges::max(present_in(values), {}, [](double value) { return std::abs(value); }));
      rows.push_back({&each.typical(), std::move(values), farthest});
    }
  }
  const std::size_t total = rows.size();
  if (total > kMostRows) {
    std::ranges::stable_sort(rows, std::greater(), &CaseRow::farthest);
    rows.resize(kMostRows);
  }
  HeatMap map{.row_title = "Case",
              .column_title = "Rank",
              .unit = "% of the case's latency",
              .least_range = {0, 25}};
  for (CaseRow& row : rows) {
    map.rows.push_back(row.saved->name);
    map.columns.resize(std::max(map.columns.size(), row.values.size()));
    map.values.push_back(std::move(row.values));
  }
  // Launches can land on different hosts.
  const std::vector<RankInfo>& ranks = run.set->runs().front().info.ranks;
  const bool has_hosts =
      ranks.size() == map.columns.size() &&
      std::ranges::all_of(run.set->runs(), [&](const Run& launch) {
        return std::ranges::equal(launch.info.ranks, ranks, {}, &RankInfo::host, &RankInfo::host);
      });
  for (std::size_t rank = 0; rank < map.columns.size(); ++rank) {
    map.columns[rank] =
        has_hosts ? fmt::format("{} ({})", rank, ranks[rank].host) : std::to_string(rank);
  }
  std::string shared;
  map.rows = distinct_parts(map.rows, shared);
  map.caption = run.about(fmt::format(
      "{} {}",
      wants_lateness ? "Lateness after the first rank in" : "Time beside the middle rank's in",
      shared));
  return heat_map(map) + left_out_note(kMostRows, total, "cases: those whose ranks differ most");
}

// The launches must have the same ends.
LinkMatrix median_matrix(const std::vector<const LinkMap*>& launches, LinkMatrix LinkMap::*figure) {
  LinkMatrix medians = launches.front()->*figure;
  for (std::size_t from = 0; from < medians.size(); ++from) {
    for (std::size_t to = 0; to < medians.size(); ++to) {
      const auto present =
          present_in(launches, [&](const LinkMap* launch) { return (launch->*figure)[from][to]; });
      medians[from][to] = present.empty() ? std::nullopt : std::optional(median(present));
    }
  }
  return medians;
}

std::string link_maps(const ReportRun& run, const std::vector<std::string>& names,
                      const std::vector<const LinkMap*>& launches) {
  HeatMap latency{run.about("Latency"), "Sender", "Receiver", "µs", names, names};
  HeatMap bandwidth{run.about("Bandwidth"), "Sender", "Receiver", "GB/s", names, names};
  latency.values = median_matrix(launches, &LinkMap::latency_us);
  bandwidth.values = median_matrix(launches, &LinkMap::bandwidth);
  bandwidth.low_is_bad = true;
  std::vector<double> latencies;
  for (const RankValues& row : latency.values) {
    append(latencies, present_in(row));
  }
  const double shortest = latencies.empty() ? 0 : std::ranges::min(latencies);
  latency.least_range = {shortest, 4 * shortest};
  return fmt::format(R"(<div class="pair">{}{}</div>)", heat_map(bandwidth), heat_map(latency));
}

}  // namespace

std::string ranks_section(ReportRuns runs) {
  FirstCharts maps(kMostMaps);
  for (const ReportRun& run : runs) {
    if (const std::string map = rank_map(run, true) + rank_map(run, false); !map.empty()) {
      maps.add([&] { return std::string_view(map); });
    }
  }
  return section("ranks", "Ranks",
                 "From each case's middle launch. A rank that arrives late often has the shortest "
                 "time, since the others waited for it; --per-rank measures lateness itself.",
                 maps.html("runs"));
}

std::string links_section(ReportRuns runs) {
  FirstCharts maps(kMostMaps);
  for (const ReportRun& run : runs) {
    std::map<std::vector<std::string>, std::vector<const LinkMap*>> by_ends;
    for (const Run& launch : run.set->runs()) {
      by_ends[mapped(launch.info.link_ends, &LinkEnd::name)].push_back(&launch.links);
    }
    for (const auto& launches : by_ends) {
      if (!launches.first.empty()) {
        maps.add([&] { return link_maps(run, launches.first, launches.second); });
      }
    }
  }
  return section("links", "Links",
                 "Medians over launches. Bright is slow: a bright row is a host that sends slowly, "
                 "and a bright column one that receives slowly.",
                 maps.html("pairs of maps"));
}

}  // namespace collbench
