#include "collbench/core/workload/collective.hpp"

#include <array>

namespace collbench {
namespace {

constexpr Blocks nothing(Role /*role*/) {
  return {};
}

constexpr Blocks whole(Role /*role*/) {
  return {0, 1};
}

constexpr Blocks own_block(Role role) {
  return {static_cast<std::uint64_t>(role.rank), 1};
}

constexpr Blocks every_block(Role role) {
  return {0, static_cast<std::uint64_t>(role.ranks)};
}

template <Blocks (*kBlocks)(Role)>
constexpr Blocks at_root(Role role) {
  return role.rank == role.root ? kBlocks(role) : nothing(role);
}

constexpr Source from_owner(Role /*role*/, std::uint64_t block) {
  return {static_cast<int>(block), block};
}

constexpr Source from_root(Role role, std::uint64_t block) {
  return {role.root, block};
}

constexpr Source from_all(Role /*role*/, std::uint64_t block) {
  return {kEveryRank, block};
}

constexpr double remote_share(int ranks) {
  return (ranks - 1.0) / ranks;
}

constexpr double everything_once(int /*ranks*/) {
  return 1;
}

constexpr Blocks matrix_row(Role role, int row) {
  const auto ranks = static_cast<std::uint64_t>(role.ranks);
  return {static_cast<std::uint64_t>(row) * ranks, ranks};
}

constexpr Collective point_to_point(CollectiveId id, std::string_view name) {
  return {.id = id,
          .name = name,
          .exchanges = true,
          .has_peer = true,
          .input = id == CollectiveId::send ? whole : nothing,
          .output = id == CollectiveId::send ? nothing : whole,
          .source = from_root,
          .bus_factor = everything_once};
}

// In the order of CollectiveId. The build makes a program for each `.name` line.
constexpr std::array kCollectives{
    Collective{
        .id = CollectiveId::allgather,
        .name = "allgather",
        .nccl_tests_name = "all_gather_perf",
        .sharded = true,
        .takes_uneven = true,
        .input = own_block,
        .output = every_block,
        .source = from_owner,
        .bus_factor = remote_share,
    },
    Collective{
        .id = CollectiveId::allreduce,
        .name = "allreduce",
        .nccl_tests_name = "all_reduce_perf",
        .reduces = true,
        .input = whole,
        .output = whole,
        .source = from_all,
        .bus_factor = [](int ranks) { return 2 * remote_share(ranks); },
    },
    Collective{
        .id = CollectiveId::reducescatter,
        .name = "reducescatter",
        .nccl_tests_name = "reduce_scatter_perf",
        .reduces = true,
        .sharded = true,
        .takes_uneven = true,
        .input = every_block,
        .output = own_block,
        .source = from_all,
        .bus_factor = remote_share,
    },
    Collective{
        .id = CollectiveId::broadcast,
        .name = "broadcast",
        .nccl_tests_name = "broadcast_perf",
        .rooted = true,
        .input = at_root<whole>,
        .output = whole,
        .source = from_root,
        .bus_factor = everything_once,
    },
    Collective{
        .id = CollectiveId::reduce,
        .name = "reduce",
        .nccl_tests_name = "reduce_perf",
        .reduces = true,
        .rooted = true,
        .input = whole,
        .output = at_root<whole>,
        .source = from_all,
        .bus_factor = everything_once,
    },
    Collective{
        .id = CollectiveId::alltoall,
        .name = "alltoall",
        .nccl_tests_name = "alltoall_perf",
        .sharded = true,
        .exchanges = true,
        .input = every_block,
        .output = every_block,
        .source =
            [](Role role, std::uint64_t block) {
              return Source{static_cast<int>(block), own_block(role).first};
            },
        .bus_factor = remote_share,
    },
    Collective{
        .id = CollectiveId::gather,
        .name = "gather",
        .nccl_tests_name = "gather_perf",
        .rooted = true,
        .sharded = true,
        .input = own_block,
        .output = at_root<every_block>,
        .source = from_owner,
        .bus_factor = remote_share,
    },
    Collective{
        .id = CollectiveId::scatter,
        .name = "scatter",
        .nccl_tests_name = "scatter_perf",
        .rooted = true,
        .sharded = true,
        .input = at_root<every_block>,
        .output = own_block,
        .source = from_root,
        .bus_factor = remote_share,
    },
    Collective{
        .id = CollectiveId::sendrecv,
        .name = "sendrecv",
        .nccl_tests_name = "sendrecv_perf",
        .exchanges = true,
        .input = whole,
        .output = whole,
        .source = [](Role role,
                     std::uint64_t) { return Source{(role.rank + role.ranks - 1) % role.ranks}; },
        .bus_factor = everything_once,
    },
    Collective{
        .id = CollectiveId::alltoallv,
        .name = "alltoallv",
        .nccl_tests_name = "alltoallv_perf",
        .sharded = true,
        .exchanges = true,
        .takes_matrix = true,
        .input = [](Role role) { return matrix_row(role, role.rank); },
        .output = [](Role role) { return matrix_row(role, role.ranks + role.rank); },
        .source =
            [](Role role, std::uint64_t block) {
              const auto sender = static_cast<int>(block % every_block(role).count);
              return Source{sender, matrix_row(role, sender).first + own_block(role).first};
            },
        .bus_factor = remote_share,
    },
    point_to_point(CollectiveId::send, "send"),
    point_to_point(CollectiveId::recv, "recv"),
};

}  // namespace

std::span<const Collective> collectives() {
  return std::span(kCollectives).first(static_cast<std::size_t>(CollectiveId::send));
}

std::span<const Collective> calls_of_a_step() {
  return kCollectives;
}

const Collective& describe(CollectiveId id) {
  return kCollectives.at(static_cast<std::size_t>(id));
}

}  // namespace collbench
