#include "collbench/core/plan/search_space.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "collbench/core/plan/call_tensors.hpp"
#include "collbench/core/plan/step_fusion.hpp"

namespace collbench {
namespace {

constexpr std::size_t kMostLimits = 5;
constexpr std::uint64_t kSmallestLimit = 1024;

// A hash of a strategy's plan, which would be too large to keep for every candidate.
class PlanHash {
 public:
  void mix(std::uint64_t value) {
    value_ = (value_ + value + 1) * 0x9E3779B97F4A7C15U;
    value_ ^= value_ >> 29U;
  }

  void mix(const std::vector<CallTensors>& calls) {
    for (const CallTensors& call : calls) {
      mix(2 * call.lane + (call.packed ? 1 : 0));
      mix(call.tensors.size());
      std::ranges::for_each(call.tensors, [&](std::size_t tensor) { mix(tensor); });
    }
  }

  std::uint64_t value() const { return value_; }

 private:
  std::uint64_t value_ = 0;
};

// Equal for the strategies that make the same plan.
using Signature = std::function<std::uint64_t(const Strategy&)>;

// The powers of two at which the strategy's plan changes, thinned out evenly. `total` is the most
// bytes that one call can pack.
std::vector<std::uint64_t> limits_for(Strategy strategy, const Signature& signature,
                                      std::uint64_t total) {
  // Smaller buckets than this fraction of the layout are too many to win.
  constexpr std::uint64_t kMostBuckets = 64;
  const bool is_hybrid = strategy.fusion == Fusion::small;
  std::set<std::uint64_t> seen;
  if (is_hybrid) {
    seen = {signature(kGrouped), signature(kFlat)};
  }
  std::vector<std::uint64_t> limits;
  for (std::uint64_t limit = kSmallestLimit; limit == kSmallestLimit || limit / 2 < total;
       limit *= 2) {
    strategy.limit_bytes = limit;
    if ((is_hybrid || limit >= total / kMostBuckets) && seen.insert(signature(strategy)).second) {
      limits.push_back(limit);
    }
  }
  if (limits.size() <= kMostLimits) {
    return limits;
  }
  return mapped(numbers_below(kMostLimits), [&](std::size_t step) {
    return limits[step * (limits.size() - 1) / (kMostLimits - 1)];
  });
}

void choose_limits(SearchSpace& space, const Signature& signature, std::uint64_t total) {
  if (space.bucket_bytes.empty()) {
    space.bucket_bytes = limits_for(kBucketed, signature, total);
  }
  if (space.pack_below.empty()) {
    space.pack_below = limits_for(kHybrid, signature, total);
  }
  // No threshold is left if each packs all tensors or none. Keep one, since hybrid may be the only
  // strategy that was asked for.
  if (space.pack_below.empty()) {
    space.pack_below = {kSmallestLimit};
  }
}

std::vector<Strategy> distinct_combinations(const SearchSpace& space, const Signature& signature) {
  std::vector<Strategy> candidates;
  std::set<std::uint64_t> seen;
  for (const Strategy& strategy : combinations_of(space)) {
    if (seen.insert(signature(strategy)).second) {
      candidates.push_back(strategy);
    }
  }
  return candidates;
}

}  // namespace

std::vector<Strategy> combinations_of(const SearchSpace& space) {
  const std::vector<std::uint64_t> no_limit{0};
  std::vector<Strategy> all;
  for (const bool recorded : space.recorded) {
    for (const std::size_t lanes : space.lanes) {
      for (Strategy strategy : space.strategies) {
        strategy.recorded = recorded;
        strategy.lanes = lanes;
        for (const std::uint64_t limit : strategy.fusion == Fusion::buckets ? space.bucket_bytes
                                         : strategy.fusion == Fusion::small ? space.pack_below
                                                                            : no_limit) {
          strategy.limit_bytes = limit;
          all.push_back(strategy);
        }
      }
    }
  }
  return all;
}

std::size_t most_ways_to_launch(SearchSpace space) {
  for (auto* const limits : {&space.bucket_bytes, &space.pack_below}) {
    limits->resize(limits->empty() ? kMostLimits : limits->size());
  }
  return combinations_of(space).size();
}

std::vector<Strategy> candidates_of(SearchSpace space, const Workload& workload, int ranks) {
  const auto signature = [&](const Strategy& strategy) {
    const std::vector<CallTensors> calls = tensors_by_call(workload, strategy, ranks);
    PlanHash hash;
    hash.mix(strategy.recorded ? 1 : 0);
    hash.mix(strategy.fusion == Fusion::storage ? 1 : 0);
    // With only one call on each lane, grouping changes nothing.
    hash.mix(strategy.grouped && calls.size() > strategy.lanes ? 1 : 0);
    // A single bucket has the same plan as flat, but must still be compared with other bucket
    // sizes.
    hash.mix(strategy.fusion == Fusion::buckets ? 1 : 0);
    hash.mix(calls);
    return hash.value();
  };
  choose_limits(space, signature, message_bytes(workload.operations, ranks));
  return distinct_combinations(space, signature);
}

std::vector<Strategy> candidates_for_runs(SearchSpace space, const std::vector<Workload>& runs,
                                          int ranks) {
  const auto signature = [&](const Strategy& strategy) {
    PlanHash hash;
    for (const Workload& run : runs) {
      hash.mix(launches_of_run(run, strategy, ranks));
    }
    return hash.value();
  };
  std::uint64_t largest = 0;
  for (const Workload& run : runs) {
    largest = std::max(largest, message_bytes(run.operations, ranks));
  }
  space.strategies.insert(space.strategies.begin(), kEach);
  choose_limits(space, signature, largest);
  return distinct_combinations(space, signature);
}

}  // namespace collbench
