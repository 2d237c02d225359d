#include "collbench/results/link_map.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "collbench/results/metrics.hpp"
#include "collbench/results/statistics.hpp"

namespace collbench {
namespace {

struct Route {
  std::size_t from;
  std::size_t to;
  double speed;
  double best_speed;
};

// Finds what is slow by one measure, for which more is better.
class SlowSpotSearch {
 public:
  SlowSpotSearch(const LinkMatrix& speeds, const LinkMatrix& best, double slow_share)
      : ends_(speeds.size()), slow_share_(slow_share) {
    for (std::size_t from = 0; from < ends_; ++from) {
      for (std::size_t to = 0; to < ends_; ++to) {
        if (speeds[from][to] && best[from][to]) {
          routes_.push_back({from, to, *speeds[from][to], *best[from][to]});
        }
      }
    }
    unexplained_ = routes_;
  }

  // An end is held against the links that it has no part in, or it would pull the median down.
  void find_hosts(std::size_t Route::*side, SlowSpot::Kind kind, std::vector<SlowSpot>& spots) {
    constexpr double kShareOfItsLinks = 0.9;
    for (std::size_t end = 0; end < ends_; ++end) {
      const auto own = speeds_where([&](const Route& each) { return each.*side == end; });
      const auto others =
          speeds_where([&](const Route& each) { return each.from != end && each.to != end; });
      if (own.size() < 2 || others.empty()) {
        continue;
      }
      const double usual = median(others);
      const auto slow = std::ranges::count_if(
          routes_, [&](const Route& each) { return each.*side == end && is_slow(each, usual); });
      if (static_cast<double>(slow) >= kShareOfItsLinks * static_cast<double>(own.size())) {
        spots.push_back({kind, end, std::nullopt, median(own) / usual});
        std::erase_if(unexplained_, [&](const Route& each) {
          return each.*side == end || (kind == SlowSpot::Kind::host_latency && each.to == end);
        });
      }
    }
  }

  void find_links(SlowSpot::Kind kind, std::vector<SlowSpot>& spots) {
    if (unexplained_.empty()) {
      return;
    }
    // The upper of two middle values, so that of two links one can be slow.
    std::vector<Route> sorted = unexplained_;
    std::ranges::sort(sorted, {}, &Route::speed);
    const double usual = sorted[sorted.size() / 2].speed;
    for (const Route& each : unexplained_) {
      if (is_slow(each, usual)) {
        spots.push_back({kind, each.from, each.to, each.speed / usual});
      }
    }
  }

 private:
  // By its best repeat, so that a passing disturbance names nobody.
  bool is_slow(const Route& route, double usual) const {
    return route.best_speed < slow_share_ * usual;
  }

  template <typename Test>
  std::vector<double> speeds_where(Test test) const {
    std::vector<double> speeds;
    for (const Route& each : routes_) {
      if (test(each)) {
        speeds.push_back(each.speed);
      }
    }
    return speeds;
  }

  std::size_t ends_;
  double slow_share_;
  std::vector<Route> routes_;
  std::vector<Route> unexplained_;
};

// A round trip takes both directions, so the better of a pair's two figures speaks for both.
std::vector<SlowSpot> find_high_latencies(const LinkMatrix& latency_us) {
  constexpr double kSlowShare = 1.0 / 3;
  // Within a host, cores that share a cache are several times closer than those that do not.
  constexpr double kHarmlessUs = 2;
  LinkMatrix speeds = latency_us;
  LinkMatrix best = latency_us;
  for (std::size_t from = 0; from < speeds.size(); ++from) {
    for (std::size_t to = 0; to < speeds.size(); ++to) {
      const auto& there = latency_us[from][to];
      const auto& back = latency_us[to][from];
      const double least = there && back ? std::min(*there, *back) : 0;
      speeds[from][to] = least > 0 ? std::optional(1 / least) : std::nullopt;
      best[from][to] = least > kHarmlessUs ? speeds[from][to] : HUGE_VAL;
    }
  }
  std::vector<SlowSpot> spots;
  SlowSpotSearch search(speeds, best, kSlowShare);
  search.find_hosts(&Route::from, SlowSpot::Kind::host_latency, spots);
  search.find_links(SlowSpot::Kind::link_latency, spots);
  std::erase_if(spots, [](const SlowSpot& each) { return each.peer && *each.peer < each.end; });
  for (SlowSpot& each : spots) {
    each.ratio = 1 / each.ratio;
  }
  return spots;
}

}  // namespace

LinkMap link_map(const Run& run) {
  const std::size_t ends = run.info.link_ends.size();
  const LinkMatrix empty(ends, std::vector<std::optional<double>>(ends));
  LinkMap map{empty, empty, empty, std::ranges::any_of(run.info.doubts, &Doubt::spoils_times)};
  for (const CaseResult& result : run.results) {
    if (result.measurement) {
      const Link& link = result.id.link.value();
      const std::vector<double>& samples_us = result.measurement->samples_us;
      map.bandwidth[link.from][link.to] = algorithm_bandwidth(result.id, median(samples_us));
      map.best_bandwidth[link.from][link.to] =
          algorithm_bandwidth(result.id, std::ranges::min(samples_us));
      map.latency_us[link.from][link.to] = result.measurement->link_latency_us;
    }
  }
  return map;
}

std::vector<SlowSpot> find_slow_spots(const LinkMap& map) {
  std::vector<SlowSpot> spots;
  SlowSpotSearch search(map.bandwidth, map.best_bandwidth, map.is_noisy ? 0.5 : 0.75);
  search.find_hosts(&Route::from, SlowSpot::Kind::sends, spots);
  search.find_hosts(&Route::to, SlowSpot::Kind::receives, spots);
  search.find_links(SlowSpot::Kind::link, spots);
  if (!map.is_noisy) {
    std::ranges::copy(find_high_latencies(map.latency_us), std::back_inserter(spots));
  }
  return spots;
}

std::string slow_spot_text(const SlowSpot& spot, const std::vector<LinkEnd>& ends) {
  const std::string& end = ends.at(spot.end).label;
  const std::string& peer = ends.at(spot.peer.value_or(0)).label;
  const double percent = 100 * spot.ratio;
  switch (spot.kind) {
    case SlowSpot::Kind::sends:
      return fmt::format("slow: {} sends at {:.0f}% of the median", end, percent);
    case SlowSpot::Kind::receives:
      return fmt::format("slow: {} receives at {:.0f}% of the median", end, percent);
    case SlowSpot::Kind::link:
      return fmt::format("slow: the link from {} to {} runs at {:.0f}% of {}", end, peer, percent,
                         ends.size() == 2
                             ? "the other direction; it takes a third to tell a host from a link"
                             : "the median");
    case SlowSpot::Kind::host_latency:
      return fmt::format("slow: {} has {:.1f} times the median latency", end, spot.ratio);
    case SlowSpot::Kind::link_latency:
      break;
  }
  return fmt::format("slow: the link between {} and {} has {:.1f} times the median latency", end,
                     peer, spot.ratio);
}

}  // namespace collbench
