#include "collbench/results/link_map.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "collbench/results/record.hpp"

namespace collbench {
namespace {

// A kind of slow spot, as result files name it, and the words for it.
struct Fault {
  std::string_view kind;
  std::string_view message;
};

constexpr Fault kSends{"sends", "{end} sends at {percent:.0f}% of the median"};
constexpr Fault kReceives{"receives", "{end} receives at {percent:.0f}% of the median"};
constexpr Fault kLink{"link", "the link from {end} to {peer} runs at {percent:.0f}% of the median"};
constexpr Fault kOneDirection{"link",
                              "the link from {end} to {peer} runs at {percent:.0f}% of the other "
                              "direction; it takes a third to tell a host from a link"};
constexpr Fault kHostLatency{"host_latency", "{end} has {ratio:.1f} times the median latency"};
constexpr Fault kLinkLatency{
    "link_latency", "the link between {end} and {peer} has {ratio:.1f} times the median latency"};

// A slow spot, by its places in the matrix.
struct Suspect {
  Fault fault;
  std::size_t end;
  std::optional<std::size_t> peer;
  double ratio;
};

struct Route {
  std::size_t from;
  std::size_t to;
  double speed;
  double best_speed;
};

// With only two speeds this gives the faster, so that the slower can still stand out.
double upper_median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// A route is slow if its speed is below `share` of the usual one, and its time (1 / speed) is also
// more than `harmless_time` above the usual one.
struct Strictness {
  double share;
  double harmless_time = 0;
};

Strictness strictness_for(const LinkMap& map) {
  // A rank that waits for a core can lose a few time slices in every repeat.
  constexpr double kTimeSlicesNs = 1e7;
  return map.is_noisy ? Strictness{0.5, kTimeSlicesNs / map.bytes} : Strictness{0.75};
}

// Finds what is slow by one measure, for which more is better.
class SlowSpotSearch {
 public:
  SlowSpotSearch(const LinkMatrix& speeds, const LinkMatrix& best, Strictness strictness)
      : ends_(speeds.size()), strictness_(strictness) {
    for (std::size_t from = 0; from < ends_; ++from) {
      for (std::size_t to = 0; to < ends_; ++to) {
        if (speeds[from][to] && best[from][to]) {
          routes_.push_back({from, to, *speeds[from][to], *best[from][to]});
          fastest_ = std::max(fastest_, routes_.back().speed);
        }
      }
    }
    unexplained_ = routes_;
  }

  // An end is compared with the median of the links that it has no part in. Several slow ends pull
  // even that down, so an end is also slow if all its links are slow beside a typical end's best.
  void find_hosts(std::size_t Route::*side, Fault fault, std::vector<Suspect>& spots) {
    constexpr double kMostOfItsLinks = 0.9;
    const double typical_best = typical_best_link(side);
    for (std::size_t end = 0; end < ends_; ++end) {
      const auto is_own = [&](const Route& each) { return each.*side == end; };
      const auto own = speeds_where(is_own);
      const auto slow_share = [&](double usual) {
        const auto slow =
            speeds_where([&](const Route& each) { return is_own(each) && is_slow(each, usual); });
        return static_cast<double>(slow.size()) / static_cast<double>(own.size());
      };
      // The last test saves a median over all links for each healthy end.
      if (own.size() < 2 || slow_share(fastest_) < kMostOfItsLinks) {
        continue;
      }
      const auto others =
          speeds_where([&](const Route& each) { return each.from != end && each.to != end; });
      const double usual = others.empty() ? 0 : median(others);
      const bool stands_out = slow_share(usual) >= kMostOfItsLinks;
      if (stands_out || slow_share(typical_best) >= 1) {
        spots.push_back(
            {fault, end, std::nullopt, median(own) / (stands_out ? usual : typical_best)});
        std::erase_if(unexplained_, [&](const Route& each) {
          return is_own(each) || (fault.kind == kHostLatency.kind && each.to == end);
        });
      }
    }
  }

  std::optional<Unevenness> unevenness() const {
    const auto slow = speeds_where([&](const Route& each) { return is_slow(each, fastest_); });
    return slow.empty() ? std::nullopt
                        : std::optional(Unevenness{slow.size(), median(slow) / fastest_});
  }

  void find_links(Fault fault, std::vector<Suspect>& spots) {
    if (unexplained_.empty()) {
      return;
    }
    const double usual = upper_median(mapped(unexplained_, &Route::speed));
    for (const Route& each : unexplained_) {
      if (is_slow(each, usual)) {
        spots.push_back({fault, each.from, each.to, each.speed / usual});
      }
    }
  }

 private:
  // A route is judged by its best repeat, so that a passing disturbance blames no host.
  bool is_slow(const Route& route, double usual) const {
    return route.best_speed < strictness_.share * usual &&
           1 / route.best_speed - 1 / usual > strictness_.harmless_time;
  }

  double typical_best_link(std::size_t Route::*side) const {
    std::vector<double> best(ends_);
    for (const Route& each : routes_) {
      best[each.*side] = std::max(best[each.*side], each.speed);
    }
    return upper_median(best);
  }

  template <typename Test>
  std::vector<double> speeds_where(Test test) const {
    return mapped(filtered(routes_, test), &Route::speed);
  }

  std::size_t ends_;
  Strictness strictness_;
  double fastest_ = 0;
  std::vector<Route> routes_;
  std::vector<Route> unexplained_;
};

// A round trip takes both directions, so both get the lower of the pair's two latencies.
std::vector<Suspect> find_high_latencies(const LinkMatrix& latency_us) {
  constexpr double kSlowShare = 1.0 / 3;
  // Within a host, cores that share a cache are several times closer than those that do not.
  constexpr double kHarmlessUs = 2;
  LinkMatrix speeds = latency_us;
  for (std::size_t from = 0; from < speeds.size(); ++from) {
    for (std::size_t to = 0; to < speeds.size(); ++to) {
      const auto& there = latency_us[from][to];
      const auto& back = latency_us[to][from];
      const double least = there && back ? std::min(*there, *back) : 0;
      speeds[from][to] = least > 0 ? std::optional(1 / least) : std::nullopt;
    }
  }
  std::vector<Suspect> spots;
  SlowSpotSearch search(speeds, speeds, {kSlowShare, kHarmlessUs});
  search.find_hosts(&Route::from, kHostLatency, spots);
  search.find_links(kLinkLatency, spots);
  std::erase_if(spots, [](const Suspect& each) { return each.peer && *each.peer < each.end; });
  for (Suspect& each : spots) {
    each.ratio = 1 / each.ratio;
  }
  return spots;
}

}  // namespace

void diagnose_links(LinkMap& map, const std::vector<LinkEnd>& ends) {
  std::vector<Suspect> spots;
  SlowSpotSearch search(map.bandwidth, map.best_bandwidth, strictness_for(map));
  search.find_hosts(&Route::from, kSends, spots);
  search.find_hosts(&Route::to, kReceives, spots);
  search.find_links(ends.size() == 2 ? kOneDirection : kLink, spots);
  if (!map.is_noisy) {
    append(spots, find_high_latencies(map.latency_us));
  }
  map.unevenness = search.unevenness();
  for (const Suspect& spot : spots) {
    const LinkEnd& peer = ends[spot.peer.value_or(0)];
    const std::string message =
        fmt::format(fmt::runtime(spot.fault.message), fmt::arg("end", ends[spot.end].label),
                    fmt::arg("peer", peer.label), fmt::arg("ratio", spot.ratio),
                    fmt::arg("percent", 100 * spot.ratio));
    map.slow.push_back({std::string(spot.fault.kind), ends[spot.end].rank,
                        spot.peer ? std::optional(peer.rank) : std::nullopt, spot.ratio,
                        "slow: " + message});
  }
}

LinkMap link_map(const Run& run) {
  const std::size_t ends = run.info.link_ends.size();
  if (ends == 0) {
    return {};
  }
  const LinkMatrix empty(ends, std::vector<std::optional<double>>(ends));
  LinkMap map{empty, empty, empty,
              std::ranges::any_of(run.info.timing_warnings, &Warning::spoils_times)};
  for (const CaseRecord& each : run.cases) {
    if (each.is_ok()) {
      const auto [from, to] = each.id.link_ends;
      map.bytes = each.bytes();
      map.bandwidth[from][to] = each.metrics["algbw_GBps"];
      map.best_bandwidth[from][to] = bandwidth_of(map.bytes, each.metrics["min_us"].value());
      map.latency_us[from][to] = each.metrics["latency_us"];
    }
  }
  diagnose_links(map, run.info.link_ends);
  return map;
}

}  // namespace collbench
