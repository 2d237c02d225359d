#include "collbench/results/stragglers.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "collbench/results/columns.hpp"
#include "collbench/results/figure.hpp"
#include "collbench/results/statistics.hpp"

namespace collbench {
namespace {

using Moments = std::vector<double> RankArrivals::*;

// By luck alone, one of two equal ranks is behind in 17 of 20 batches only once in 400 cases.
constexpr double kLateShare = 0.85;

// For each batch, the moment of the rank at this place in the order.
std::vector<double> moments_at(const Arrivals& arrivals, Moments moments, std::size_t place) {
  return mapped(numbers_below(arrivals.ranks.front().arrived_us.size()), [&](std::size_t batch) {
    auto all =
        mapped(arrivals.ranks, [&](const RankArrivals& rank) { return (rank.*moments)[batch]; });
    std::ranges::sort(all);
    return all[place];
  });
}

std::vector<double> gaps(std::vector<double> later, const std::vector<double>& earlier) {
  std::ranges::transform(later, earlier, later.begin(), std::minus());
  return later;
}

double share_above(const std::vector<double>& values, double bound) {
  const std::size_t above = count_where(values, [&](double value) { return value > bound; });
  return static_cast<double>(above) / static_cast<double>(values.size());
}

}  // namespace

std::vector<Straggler> find_stragglers(const Arrivals& arrivals, std::vector<RankTimes>& times) {
  const std::size_t ranks = arrivals.ranks.size();
  // The middle rank is the yardstick, so that a whole late host shows, and one early rank does not
  // make all others late.
  const auto first = moments_at(arrivals, &RankArrivals::arrived_us, 0);
  const auto usual_arrival = moments_at(arrivals, &RankArrivals::arrived_us, (ranks - 1) / 2);
  const auto usual_finish = moments_at(arrivals, &RankArrivals::finished_us, (ranks - 1) / 2);
  const double batch_us =
      median(gaps(moments_at(arrivals, &RankArrivals::finished_us, ranks - 1), first));

  // A delay below this floor has innocent causes: a barrier's own skew, waiting for a core, a
  // rank's place in a tree, or handling its peers' messages during its own launch.
  const double floor_us = std::max(arrivals.is_oversubscribed ? 1000.0 : 20.0, arrivals.launch_us) +
                          2 * arrivals.clock_error_us;
  const double long_us = std::max(floor_us, batch_us / 2);
  const double late_us = arrivals.is_symmetric && !arrivals.is_oversubscribed
                             ? std::max(floor_us, batch_us / 5)
                             : long_us;

  std::vector<Straggler> stragglers;
  for (std::size_t number = 0; number < ranks; ++number) {
    const RankArrivals& rank = arrivals.ranks[number];
    const std::vector<double> arriving = gaps(rank.arrived_us, usual_arrival);
    const std::vector<double> finishing = gaps(rank.finished_us, usual_finish);
    times[number].lateness_us = median(gaps(rank.arrived_us, first));
    times[number].late_share = share_above(arriving, late_us);
    if (times[number].late_share >= kLateShare) {
      stragglers.push_back({rank.rank, true, median(arriving), times[number].late_share});
    } else if (const double share = share_above(finishing, long_us);
               arrivals.is_symmetric && share >= kLateShare) {
      stragglers.push_back({rank.rank, false, median(finishing), share});
    }
  }
  // A late rank also makes those that need its data finish late.
  if (std::ranges::any_of(stragglers, &Straggler::arrives_late)) {
    std::erase_if(stragglers, [](const Straggler& each) { return !each.arrives_late; });
  }
  return stragglers;
}

std::string straggler_verdict(const PerRank& per_rank, bool is_symmetric,
                              const std::vector<std::string>& hosts) {
  const auto findings = mapped(per_rank.stragglers, [&](const Straggler& each) {
    return fmt::format(
        "rank {} ({}) {} {} us after the others, and is late in {:.0f}% of {} batches", each.rank,
        hosts.at(static_cast<std::size_t>(each.rank)), each.arrives_late ? "arrives" : "finishes",
        figure(each.delay_us), 100 * each.share, per_rank.batches);
  });
  return findings.empty()
             ? fmt::format(
                   "no straggler: no rank was clearly and steadily late in {} batches{}",
                   per_rank.batches,
                   is_symmetric ? "" : " (their work differs, so a slow launch can go unseen)")
             : fmt::format("straggler: {}", fmt::join(findings, "; "));
}

std::string per_rank_text(const PerRank& per_rank, const RunInfo& info) {
  std::vector<Cells> rows{
      {"rank", "host", "median us", "min us", "max us", "lateness us", "late in"}};
  for (const RankTimes& each : per_rank.ranks) {
    rows.push_back(
        {std::to_string(each.rank), info.ranks.at(static_cast<std::size_t>(each.rank)).host,
         figure(each.median_us), figure(each.min_us), figure(each.max_us),
         fmt::format("{:.1f}", each.lateness_us), fmt::format("{:.0f}%", 100 * each.late_share)});
  }
  return fmt::format("{}  {}\n", in_columns(rows, 2, "  "), per_rank.verdict);
}

}  // namespace collbench
