#include "collbench/core/measure/memory_budget.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "collbench/core/workload/layout.hpp"

namespace collbench {
namespace {

// One rank's need of one pool.
struct Claim {
  std::uint64_t pool = 0;
  std::uint64_t bytes = 0;
};

Claim claim_on(const MemoryPool& pool, MemoryNeed need) {
  // Libraries touch as little as half of the scratch space that they ask for.
  return {fingerprint(pool.id), need.buffers + need.scratch * (pool.counts_untouched ? 2 : 1)};
}

MemoryShare share_of(const MemoryPool& pool, MemoryNeed need,
                     std::span<const std::vector<Claim>> machine) {
  const Claim own = claim_on(pool, need);
  double total = 0;
  std::size_t ranks = 0;
  for (const std::vector<Claim>& claims : machine) {
    const auto claim = std::ranges::find(claims, own.pool, &Claim::pool);
    if (!pool.id.empty() && claim != claims.end() && claim->bytes > 0) {
      total += static_cast<double>(claim->bytes);
      ++ranks;
    }
  }
  MemoryShare share{{own.bytes, pool.free_bytes}, "in " + pool.name};
  if (ranks > 1) {
    share.bytes.available = static_cast<std::uint64_t>(static_cast<double>(pool.free_bytes) *
                                                       (static_cast<double>(own.bytes) / total));
    share.basis = fmt::format("as its share of the {} that {} ranks have {}", pool.free_bytes,
                              ranks, share.basis);
  }
  if (own.bytes > need.buffers) {
    share.basis +=
        fmt::format(" (the need includes {} of scratch space)", own.bytes - need.buffers);
  }
  return share;
}

}  // namespace

MemoryShare share_memory(const World& world, const Backend& backend, MemoryNeed need) {
  const std::vector<MemoryPool> pools = backend.memory_pools();
  const std::vector<std::vector<Claim>> machine = world.machine().gather_each(
      mapped(pools, [&](const MemoryPool& pool) { return claim_on(pool, need); }));

  const auto spare = [](const MemoryShare& share) {
    return static_cast<double>(share.bytes.available) - static_cast<double>(share.bytes.needed);
  };
  MemoryShare tightest{{need.buffers + need.scratch, UINT64_MAX / 2}};
  for (const MemoryPool& pool : pools) {
    if (MemoryShare share = share_of(pool, need, machine); spare(share) < spare(tightest)) {
      tightest = std::move(share);
    }
  }
  return tightest;
}

std::uint64_t free_for_each_rank(const World& world, const Backend& backend) {
  const std::uint64_t own = share_memory(world, backend, {.buffers = 1}).bytes.available;
  return static_cast<std::uint64_t>(world.min(static_cast<double>(own)));
}

}  // namespace collbench
