#include "collbench/workload/collective.hpp"

#include <array>

namespace collbench {
namespace {

constexpr double remote_share(int ranks) {
  return (ranks - 1.0) / ranks;
}

// In the order of CollectiveId.
constexpr std::array kCollectives{
    Collective{
        .id = CollectiveId::allgather,
        .name = "allgather",
        .reduces = false,
        .extents =
            [](Member member) {
              const auto ranks = static_cast<std::uint64_t>(member.ranks);
              return Extents{.output = ranks,
                             .input_offset = static_cast<std::uint64_t>(member.rank),
                             .message = ranks};
            },
        .source = [](Member, std::uint64_t block) { return static_cast<int>(block); },
        .bus_factor = remote_share,
    },
    Collective{
        .id = CollectiveId::allreduce,
        .name = "allreduce",
        .reduces = true,
        .extents = [](Member) { return Extents{}; },
        .source = [](Member, std::uint64_t) { return kEveryRank; },
        .bus_factor = [](int ranks) { return 2 * remote_share(ranks); },
    },
};

}  // namespace

std::span<const Collective> collectives() {
  return kCollectives;
}

const Collective& describe(CollectiveId id) {
  return kCollectives.at(static_cast<std::size_t>(id));
}

}  // namespace collbench
