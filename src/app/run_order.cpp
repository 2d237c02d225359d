#include "collbench/app/run_order.hpp"

#include <algorithm>
#include <random>
#include <set>

namespace collbench {
namespace {

// nccl-tests repeats a whole sweep before it takes the next type, reduction or root.
std::vector<Cycle> sweeps_in_cycles(const std::vector<Case>& cases, std::uint64_t times) {
  std::vector<Cycle> cycles;
  const BatchCase* last = nullptr;
  for (const Case& each : cases) {
    const auto& batch = std::get<BatchCase>(each.kind);
    if (last == nullptr || last->dtype != batch.dtype || last->reduction != batch.reduction ||
        last->root != batch.root) {
      cycles.push_back({.times = times});
    }
    cycles.back().comparisons.push_back(each.comparison);
    last = &batch;
  }
  return cycles;
}

}  // namespace

std::vector<Cycle> run_order(const std::vector<Case>& cases, const Options& options,
                             std::uint32_t seed) {
  if (options.compat) {
    return sweeps_in_cycles(cases, options.compat->cycles);
  }
  std::set<std::size_t> comparisons;
  for (const Case& each : cases) {
    comparisons.insert(each.comparison);
  }
  std::vector<std::size_t> order;
  for (const std::size_t comparison : comparisons) {
    order.insert(order.end(), options.repetitions, comparison);
  }
  if (options.interleaves) {
    std::shuffle(order.begin(), order.end(), std::mt19937(seed));
  }
  return {{order}};
}

}  // namespace collbench
