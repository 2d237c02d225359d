#include "collbench/core/plan/search_space.hpp"

#include <algorithm>
#include <set>

#include "collbench/core/plan/call_tensors.hpp"

namespace collbench {
namespace {

constexpr std::size_t kMostLimits = 5;
constexpr std::uint64_t kSmallestLimit = 1024;

// A hash of a strategy's plan, which would be too large to keep for every candidate.
std::uint64_t signature(const Strategy& strategy, const Workload& workload, int ranks) {
  const std::vector<CallTensors> calls = tensors_by_call(workload, strategy, ranks);
  std::uint64_t hash = 0;
  const auto mix = [&](std::uint64_t value) {
    hash = (hash + value + 1) * 0x9E3779B97F4A7C15U;
    hash ^= hash >> 29U;
  };
  mix(strategy.recorded ? 1 : 0);
  mix(strategy.fusion == Fusion::storage ? 1 : 0);
  // With only one call on each lane, grouping changes nothing.
  mix(strategy.grouped && calls.size() > strategy.lanes ? 1 : 0);
  for (const CallTensors& call : calls) {
    mix(2 * call.lane + (call.packed ? 1 : 0));
    mix(call.tensors.size());
    std::ranges::for_each(call.tensors, mix);
  }
  return hash;
}

// The powers of two at which the strategy's plan changes, thinned out evenly.
std::vector<std::uint64_t> limits_for(Strategy strategy, const Workload& workload, int ranks) {
  // Smaller buckets than this fraction of the layout are too many to win.
  constexpr std::uint64_t kMostBuckets = 64;
  const std::uint64_t total = message_bytes(workload.operations, ranks);
  const bool is_hybrid = strategy.fusion == Fusion::small;
  std::set<std::uint64_t> seen;
  if (is_hybrid) {
    seen = {signature(kGrouped, workload, ranks), signature(kFlat, workload, ranks)};
  }
  std::vector<std::uint64_t> limits;
  for (std::uint64_t limit = kSmallestLimit; limit == kSmallestLimit || limit / 2 < total;
       limit *= 2) {
    strategy.limit_bytes = limit;
    if ((is_hybrid || limit >= total / kMostBuckets) &&
        seen.insert(signature(strategy, workload, ranks)).second) {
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
  if (space.bucket_bytes.empty()) {
    space.bucket_bytes = limits_for(kBucketed, workload, ranks);
  }
  if (space.pack_below.empty()) {
    space.pack_below = limits_for(kHybrid, workload, ranks);
  }
  // No threshold is left if each packs all tensors or none. Keep one, since hybrid may be the only
  // strategy that was asked for.
  if (space.pack_below.empty()) {
    space.pack_below = {kSmallestLimit};
  }
  std::vector<Strategy> candidates;
  std::set<std::uint64_t> seen;
  for (const Strategy& strategy : combinations_of(space)) {
    // A single bucket has the same plan as flat, but must still be compared with other bucket
    // sizes.
    const std::uint64_t family = strategy.fusion == Fusion::buckets ? 1 : 0;
    if (seen.insert(signature(strategy, workload, ranks) + family).second) {
      candidates.push_back(strategy);
    }
  }
  return candidates;
}

}  // namespace collbench
