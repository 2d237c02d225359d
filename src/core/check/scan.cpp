#include "collbench/core/check/scan.hpp"

#include <array>
#include <unordered_map>

#include "collbench/base/lists.hpp"
#include "collbench/core/check/blame.hpp"

namespace collbench {
namespace {

// Three partners cover every link among four hosts, and outvote one that is slow itself.
constexpr std::size_t kPartners = 3;

class Matchmaker {
 public:
  Matchmaker(const ClusterTest& test, std::span<const HostPart> parts)
      : test_(test), parts_(parts), found_(assess(test)), states_(parts.size()) {
    for (std::size_t place = 0; place < parts.size(); ++place) {
      places_[key_of(parts[place])] = place;
    }
    for (const Route& route : found_.routes) {
      const std::size_t one = place_of(route.parts().front());
      const std::size_t other = place_of(route.parts().back());
      states_[one].met.insert(other);
      states_[other].met.insert(one);
    }
    for (const Suspect& suspect : found_.uncleared) {
      states_[place_of(suspect.part)].is_suspect = true;
    }
  }

  // The first pairing joins neighbours, which are likely under one switch. The next two reach
  // across the cluster. The last one only settles doubts.
  RoundGroups pair(std::size_t pairing) {
    std::vector<std::size_t> order = numbers_below(parts_.size());
    std::ranges::stable_sort(order, {},
                             [&](std::size_t place) { return states_[place].met.size(); });
    for (const std::size_t place : order) {
      if (states_[place].is_suspect && (pairing < kPartners || !is_settled(place))) {
        find_partner(place, pairing, false);
      }
    }
    for (const std::size_t place : pairing < kPartners ? order : std::vector<std::size_t>()) {
      find_partner(place, pairing, true);
    }
    if (pairing == kPartners || groups_.empty()) {
      repeat_doubtful_links();
    }
    return groups_;
  }

 private:
  struct State {
    std::set<std::size_t> met;
    bool is_suspect = false;
    bool is_taken = false;
  };

  std::size_t place_of(const HostPart& part) const { return places_.at(key_of(part)); }

  bool is_settled(std::size_t place) const {
    return states_[place].met.size() >= kPartners &&
           std::ranges::count(found_.blamed, parts_[place], &Suspect::part) > 0;
  }

  void take(std::size_t one, std::size_t other) {
    if (!states_[one].is_taken && !states_[other].is_taken) {
      states_[one].is_taken = states_[other].is_taken = true;
      groups_.push_back({one, other});
    }
  }

  void find_partner(std::size_t place, std::size_t pairing, bool may_be_suspect) {
    // The parts of a host follow each other, and a test inside hosts pairs only those.
    const auto is_apart = [&](const HostPart& other) {
      return test_.scope == TestScope::gpus && other.host != parts_[place].host;
    };
    const auto start = std::ranges::find_if_not(parts_, is_apart);
    const auto first = static_cast<std::size_t>(start - parts_.begin());
    const auto count =
        static_cast<std::size_t>(std::find_if(start, parts_.end(), is_apart) - start);
    const std::size_t stride =
        std::array{std::size_t{1}, count / 2, count / 4, count / 3}.at(pairing);
    const State& own = states_[place];
    for (std::size_t step = 0; step < count && !own.is_taken; ++step) {
      const std::size_t other = first + (place - first + stride + step) % count;
      if (other != place && !states_[other].is_taken && !own.met.contains(other) &&
          (may_be_suspect || !states_[other].is_suspect)) {
        take(place, other);
      }
    }
  }

  void repeat_doubtful_links() {
    for (const Route& route : found_.routes) {
      const std::size_t one = place_of(route.parts().front());
      const std::size_t other = place_of(route.parts().back());
      if (route.is_bad && !is_settled(one) && !is_settled(other)) {
        take(one, other);
      }
    }
  }

  const ClusterTest& test_;
  std::span<const HostPart> parts_;
  Assessment found_;
  std::vector<State> states_;
  std::unordered_map<std::string, std::size_t> places_;
  RoundGroups groups_;
};

void scan_pairs(const ClusterTest& test, std::span<const HostPart> parts, const RunRound& run) {
  for (std::size_t pairing = 0; pairing <= kPartners; ++pairing) {
    RoundGroups pairs = Matchmaker(test, parts).pair(pairing);
    if (pairs.empty()) {
      return;
    }
    run(pairs);
    std::ranges::for_each(pairs, std::ranges::reverse);
    run(pairs);
  }
}

void scan_hosts(const ClusterTest& test, std::span<const HostPart> parts, const RunRound& run) {
  constexpr int kMostTries = 3;
  std::vector<std::size_t> places = numbers_below(parts.size());
  for (int tries = 0; tries < kMostTries && !places.empty(); ++tries) {
    run(mapped(places, [](std::size_t place) { return std::vector{place}; }));
    const std::vector<Suspect> suspects = assess(test).uncleared;
    places = filtered(numbers_below(parts.size()), [&](std::size_t place) {
      return std::ranges::count(suspects, parts[place], &Suspect::part) > 0;
    });
  }
}

}  // namespace

void scan(const ClusterTest& test, std::span<const HostPart> parts, const RunRound& run) {
  if (test.scope == TestScope::hosts) {
    return run({numbers_below(parts.size())});
  }
  (test.is_directed() ? scan_pairs : scan_hosts)(test, parts, run);
}

}  // namespace collbench
