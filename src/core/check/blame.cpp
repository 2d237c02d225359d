#include "collbench/core/check/blame.hpp"

#include <boost/math/distributions/binomial.hpp>
#include <map>

#include "collbench/base/text.hpp"
#include "collbench/results/statistics.hpp"

namespace collbench {
namespace {

std::vector<Route> routes_of(const ClusterTest& test) {
  const auto key = [&](const Measurement* each) {
    std::vector<std::string> parts = mapped(each->parts, key_of);
    if (!test.is_directed()) {
      std::ranges::sort(parts);
    }
    return parts.empty() ? each->source : joined(parts, "\n");
  };
  const auto all = mapped(test.measurements, [](const Measurement& each) { return &each; });
  return mapped(grouped_by(all, key), [](const std::vector<const Measurement*>& tries) {
    return Route{tries, std::ranges::max(mapped(tries, &Measurement::busbw)),
                 count_where(tries, [](const auto* each) { return !each->failure.empty(); })};
  });
}

// Two slow hosts of four slow five links in six, so the median of all links is no yardstick. A
// sound part has at least one good route, so the best route of each part shows what is attainable,
// and the yardstick is the median of the routes that come near that.
std::optional<double> typical_of(const std::vector<Route>& routes, const ClusterTest& test) {
  std::map<std::string, double> best_of_part;
  for (const Route& route : filtered(routes, &Route::best)) {
    for (const HostPart& part : route.parts().empty()
                                    ? std::vector{HostPart{route.tries.front()->source}}
                                    : route.parts()) {
      double& best = best_of_part[key_of(part)];
      best = std::max(best, route.best);
    }
  }
  if (best_of_part.empty()) {
    return std::nullopt;
  }
  auto bests = mapped(best_of_part, [](const auto& entry) { return entry.second; });
  std::ranges::sort(bests);
  // The best of several runs is too high by its noise, so "near" is wider than the tolerance.
  const double near = test.slow_below(0.95 * bests[bests.size() * 3 / 4]);
  return median(filtered(mapped(routes, &Route::best), [&](double best) { return best >= near; }));
}

std::vector<Suspect> roles_in(const std::vector<Route>& routes, bool is_directed) {
  std::map<std::pair<std::string, bool>, Suspect> roles;
  for (std::size_t number = 0; number < routes.size(); ++number) {
    const std::vector<HostPart>& parts = routes[number].parts();
    for (const HostPart& part : parts) {
      const bool receives = is_directed && &part != parts.data();
      roles.try_emplace({key_of(part), receives}, Suspect{part, receives})
          .first->second.routes.push_back(number);
    }
  }
  return mapped(roles, [](const auto& entry) { return entry.second; });
}

class Inquiry {
 public:
  Inquiry(const ClusterTest& test, Assessment& assessment)
      : test_(test),
        routes_(assessment.routes),
        roles_(roles_in(routes_, test.is_directed())),
        is_tainted_(routes_.size()) {
    assessment.uncleared = filtered(roles_, [&](const Suspect& role) { return share(role) == 1; });
    for (const Suspect& role : assessment.uncleared) {
      for (const std::size_t route : role.routes) {
        is_tainted_[route] = true;
      }
    }
  }

  // The worst go first, because a slow host makes each of its partners look bad once.
  std::vector<Suspect> blame() {
    std::ranges::stable_sort(roles_, std::greater(), [&](const Suspect& role) {
      return std::pair(share(role), role.routes.size());
    });
    std::vector<Suspect> blamed;
    for (const Suspect& role : roles_) {
      if (is_to_blame(role)) {
        std::ranges::for_each(role.routes, [&](std::size_t route) { ++routes_[route].blames; });
        blamed.push_back(role);
      }
    }
    // A sound host whose partners all happened to be slow is cleared once they are blamed too.
    std::erase_if(blamed, [&](const Suspect& role) {
      const bool is_covered = std::ranges::all_of(role.routes, [&](std::size_t route) {
        return !routes_[route].is_bad || routes_[route].blames > 1;
      });
      for (const std::size_t route : role.routes) {
        routes_[route].blames -= is_covered ? 1U : 0U;
      }
      return is_covered;
    });
    return blamed;
  }

 private:
  bool is_bad(std::size_t route) const { return routes_[route].is_bad; }

  double share(const Suspect& role) const {
    const auto bad = count_where(role.routes, [&](std::size_t route) { return is_bad(route); });
    return static_cast<double>(bad) / static_cast<double>(role.routes.size());
  }

  // Hosts that only ever ran together cannot be told apart.
  bool has_twin(const Suspect& role) const {
    return std::ranges::count(roles_, role.routes, &Suspect::routes) > 1;
  }

  bool is_to_blame(const Suspect& role) const {
    constexpr std::size_t kFewestIfSomeAreGood = 4;
    constexpr double kRisk = 0.05;
    const auto open =
        filtered(role.routes, [&](std::size_t at) { return routes_[at].blames == 0; });
    const auto bad = filtered(open, [&](std::size_t route) { return is_bad(route); });
    // One bad route with several ends does not say which of them is at fault.
    const bool repeats = test_.scope == TestScope::host
                             ? !bad.empty() && routes_[bad[0]].tries.size() >= test_.least_tries
                             : bad.size() >= (bad == open ? 2 : kFewestIfSomeAreGood);
    return repeats && !has_twin(role) && 3 * bad.size() >= 2 * open.size() &&
           chance_by_luck(role, bad, open.size()) * static_cast<double>(roles_.size()) <= kRisk;
  }

  // Where routes between racks are slower, a sound host may draw only such partners. This is the
  // chance of that, given how many routes between other parts are about as bad.
  double chance_by_luck(const Suspect& role, const std::vector<std::size_t>& bad,
                        std::size_t tried) const {
    const auto level = [&](std::size_t at) {
      return routes_[at].failures > 0 ? 0 : routes_[at].best;
    };
    const double bound = std::ranges::max(mapped(bad, level)) * (1 + test_.tolerance.share / 2);
    const auto others = filtered(numbers_below(routes_.size()), [&](std::size_t route) {
      return !is_tainted_[route] && routes_[route].blames == 0 &&
             !std::ranges::binary_search(role.routes, route);
    });
    if (others.empty()) {
      return 1;
    }
    const auto alike =
        count_where(others, [&](std::size_t route) { return level(route) <= bound; });
    const boost::math::binomial luck(
        static_cast<double>(tried),
        static_cast<double>(alike) / static_cast<double>(others.size()));
    return cdf(complement(luck, static_cast<double>(bad.size() - 1)));
  }

  const ClusterTest& test_;
  std::vector<Route>& routes_;
  std::vector<Suspect> roles_;
  std::vector<bool> is_tainted_;  // For each route, whether one of its ends is uncleared.
};

}  // namespace

std::string key_of(const HostPart& part) {
  return fmt::format("{} {}", part.host, part.local_rank.value_or(-1));
}

Assessment assess(const ClusterTest& test) {
  Assessment assessment{.routes = routes_of(test)};
  assessment.typical = typical_of(assessment.routes, test);
  const double bound = assessment.typical ? test.slow_below(*assessment.typical) : 0;
  for (Route& route : assessment.routes) {
    route.is_bad = route.failures > 0 || route.best < bound;
  }
  assessment.blamed = Inquiry(test, assessment).blame();
  return assessment;
}

}  // namespace collbench
