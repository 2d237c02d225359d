#include "collbench/backends/nccl/gpu_assignment.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "collbench/base/text.hpp"

namespace collbench {
namespace {

using Views = std::vector<RankGpus>;

const RankGpus& view_of(const Views& views, int rank) {
  return views.at(static_cast<std::size_t>(rank));
}

// "ranks 0-1 on a, rank 5 on b", cut short for a large cluster.
std::string by_host(const Views& views, const std::vector<int>& ranks) {
  constexpr std::size_t kMostHosts = 8;
  const auto host_of = [&](int rank) { return view_of(views, rank).host; };
  const auto text_of = [&](const std::vector<int>& here) {
    return fmt::format("{} on {}", list_ranks(here), host_of(here.front()));
  };
  return first_few(mapped(grouped_by(ranks, host_of), text_of), kMostHosts);
}

std::size_t device_of(const RankGpus& view) {
  return static_cast<std::size_t>(view.wanted.value_or(view.local_rank)) % view.uuids.size();
}

const std::string& uuid_of(const RankGpus& view) {
  return view.uuids[device_of(view)];
}

GpuAssignment refuse(std::string headline, std::string details) {
  return {.any_gpu = true, .problem = GpuProblem{std::move(headline), std::move(details)}};
}

// The fix depends on whether the host has a GPU for each of its ranks.
GpuAssignment refuse_sharing(const Views& views, const std::vector<int>& sharers) {
  const RankGpus& first = view_of(views, sharers.front());
  std::set<std::string> gpus;
  const std::vector<int> neighbours =
      ranks_matching(views, [&](const RankGpus& view) { return view.host == first.host; });
  for (const int rank : neighbours) {
    gpus.insert(view_of(views, rank).uuids.begin(), view_of(views, rank).uuids.end());
  }
  const std::vector<int> rivals =
      ranks_matching(views, [&](const RankGpus& view) { return uuid_of(view) == uuid_of(first); });
  std::string who = fmt::format("{} would share {}", by_host(views, rivals), uuid_of(first));
  if (sharers.size() > rivals.size()) {
    who += fmt::format(" (in all, {} would share one)", by_host(views, sharers));
  }
  constexpr std::string_view kOrShare = "or add --share-gpu for a correctness run";
  if (gpus.size() < neighbours.size()) {
    return refuse(
        "too few GPUs",
        fmt::format(
            "{}, as the {} on {} see {}; start one rank for each GPU, make more visible, {}", who,
            count_of(neighbours.size(), "rank"), first.host, count_of(gpus.size(), "GPU"),
            kOrShare));
  }
  return refuse("two ranks on one GPU",
                fmt::format("{}; give each its own with --devices or CUDA_VISIBLE_DEVICES, {}", who,
                            kOrShare));
}

}  // namespace

std::vector<RankGpus> share_gpu_views(const World& world, const RankGpus& own) {
  const auto local_ranks = world.gather(world.local().rank);
  const auto uuids = world.gather(joined(own.uuids, ","));
  const auto reasons = world.gather(own.why_none);
  const auto wishes = world.gather(own.wanted);
  const auto broken = world.gather(own.is_broken ? 1 : 0);
  return mapped(numbers_below(uuids.size()), [&](std::size_t rank) {
    const auto pieces = split(uuids[rank], ',');
    return RankGpus{world.host(static_cast<int>(rank)),
                    local_ranks[rank],
                    {pieces.begin(), uuids[rank].empty() ? pieces.begin() : pieces.end()},
                    reasons[rank],
                    wishes[rank],
                    broken[rank] > 0};
  });
}

GpuAssignment assign_gpus(const std::vector<RankGpus>& ranks, bool may_share) {
  const std::vector<int> broken =
      ranks_matching(ranks, [](const RankGpus& view) { return view.is_broken; });
  if (!broken.empty()) {
    return {.any_broken = true,
            .problem = GpuProblem{"CUDA cannot start",
                                  fmt::format("{}: {}", by_host(ranks, broken),
                                              view_of(ranks, broken.front()).why_none)}};
  }
  const std::vector<int> bare =
      ranks_matching(ranks, [](const RankGpus& view) { return view.uuids.empty(); });
  if (bare.size() == ranks.size()) {
    return {.problem = GpuProblem{"no GPU", ranks.front().why_none}};
  }
  if (!bare.empty()) {
    return refuse(
        "not every rank has a GPU",
        fmt::format("there is none for {}: {}; repair or leave out such a host, or check how the "
                    "launcher binds GPUs",
                    by_host(ranks, bare), view_of(ranks, bare.front()).why_none));
  }
  const std::vector<int> lost = ranks_matching(ranks, [](const RankGpus& view) {
    return static_cast<std::size_t>(view.wanted.value_or(0)) >= view.uuids.size();
  });
  if (!lost.empty()) {
    const RankGpus& view = view_of(ranks, lost.front());
    return refuse(
        "no such GPU",
        fmt::format(
            "{} cannot see the device asked for: rank {} was given device {} and sees "
            "{}; number the visible GPUs from 0, or drop --devices where the launcher binds them",
            by_host(ranks, lost), lost.front(), *view.wanted, count_of(view.uuids.size(), "GPU")));
  }

  GpuAssignment assignment{.any_gpu = true};
  std::map<std::string, int> users;
  for (const RankGpus& view : ranks) {
    assignment.devices.push_back(static_cast<int>(device_of(view)));
    assignment.shared = ++users[uuid_of(view)] > 1 || assignment.shared;
  }
  if (assignment.shared && !may_share) {
    return refuse_sharing(ranks, ranks_matching(ranks, [&](const RankGpus& view) {
                            return users[uuid_of(view)] > 1;
                          }));
  }
  return assignment;
}

}  // namespace collbench
