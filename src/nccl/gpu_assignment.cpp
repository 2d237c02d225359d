#include "collbench/nccl/gpu_assignment.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "collbench/workload/text.hpp"

namespace collbench {

std::vector<RankGpus> share_gpu_views(const World& world, const RankGpus& own) {
  const auto local_ranks = world.gather(static_cast<double>(world.local().rank));
  const auto uuids = world.gather(fmt::format("{}", fmt::join(own.uuids, ",")));
  const auto reasons = world.gather(own.why_none);
  std::vector<RankGpus> ranks(uuids.size());
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    ranks[rank].host = world.host(static_cast<int>(rank));
    ranks[rank].local_rank = static_cast<int>(local_ranks[rank]);
    ranks[rank].why_none = reasons[rank];
    if (!uuids[rank].empty()) {
      const auto pieces = split(uuids[rank], ',');
      ranks[rank].uuids.assign(pieces.begin(), pieces.end());
    }
  }
  return ranks;
}

GpuAssignment assign_gpus(const std::vector<RankGpus>& ranks, bool may_share) {
  const auto has_none = [](const RankGpus& rank) { return rank.uuids.empty(); };
  if (std::ranges::all_of(ranks, has_none)) {
    return {.problem = fmt::format("no GPU: {}", ranks.front().why_none)};
  }
  if (const auto bare = std::ranges::find_if(ranks, has_none); bare != ranks.end()) {
    return {.any_gpu = true,
            .problem = fmt::format("rank {} ({}) has no GPU, though other ranks do: {}; repair or "
                                   "leave out that host",
                                   bare - ranks.begin(), bare->host, bare->why_none)};
  }

  GpuAssignment assignment{.any_gpu = true};
  std::map<std::string, std::size_t> owners;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    const RankGpus& view = ranks[rank];
    const std::size_t device = static_cast<std::size_t>(view.local_rank) % view.uuids.size();
    const auto owner = owners.emplace(view.uuids[device], rank);
    if (!owner.second && !may_share) {
      return {.any_gpu = true,
              .problem = fmt::format("too few GPUs: ranks {} and {} would share one on {}, where "
                                     "rank {} sees {}; start one rank for each GPU, or add "
                                     "--share-gpu for a correctness run",
                                     owner.first->second, rank, view.host, rank,
                                     count_of(view.uuids.size(), "GPU"))};
    }
    assignment.shared = assignment.shared || !owner.second;
    assignment.devices.push_back(static_cast<int>(device));
  }
  return assignment;
}

}  // namespace collbench
