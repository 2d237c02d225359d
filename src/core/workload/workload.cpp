#include "collbench/core/workload/workload.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"

namespace collbench {

std::string_view name_of(Placement placement) {
  return placement == Placement::in_place ? "in_place" : "out_of_place";
}

std::string_view name_of(Allocation allocation) {
  return allocation == Allocation::once ? "once" : "per-repeat";
}

std::string_view name_of(Registration registration) {
  constexpr std::array<std::string_view, 3> kNames{"none", "local", "symmetric"};
  return kNames.at(static_cast<std::size_t>(registration));
}

Member place_in(const std::vector<int>& group, Member in_case) {
  const auto place = std::ranges::find(group, in_case.rank) - group.begin();
  return group.empty() ? in_case : Member{static_cast<int>(place), static_cast<int>(group.size())};
}

double Operation::bus_bytes(int ranks) const {
  ranks = group_size(ranks);
  return ranks == 1
             ? 0
             : static_cast<double>(whole_bytes(ranks)) * describe(collective).bus_factor(ranks);
}

std::vector<Operation> batch_of(const Operation& operation, const std::vector<TensorSize>& sizes) {
  std::vector<Operation> batch;
  batch.reserve(sizes.size());
  for (const TensorSize& size : sizes) {
    batch.emplace_back(operation).size = size;
  }
  return batch;
}

std::string short_text(const Operation& operation) {
  const Collective& collective = describe(operation.collective);
  std::string text = fmt::format("{} {}", collective.name, operation.size.largest());
  if (collective.has_peer) {
    text += fmt::format(" {} rank {}", collective.id == CollectiveId::send ? "to" : "from",
                        operation.root);
  }
  return operation.group ? text + " among " + list_ranks(*operation.group) : text;
}

std::uint64_t message_bytes(const std::vector<Operation>& operations, int ranks) {
  std::uint64_t total = 0;
  for (const Operation& operation : operations) {
    const Blocks whole = describe(operation.collective).blocks(operation.group_size(ranks));
    // The first test keeps the second from overflowing.
    if (operation.size.largest() > 2 * kMaxLayoutBytes / whole.count ||
        operation.whole_bytes(ranks) > kMaxLayoutBytes - total) {
      throw InputError("on {}, a layout is past the limit of 2^53 bytes; use smaller sizes",
                       count_of(ranks, "rank"));
    }
    total += operation.whole_bytes(ranks);
  }
  return total;
}

std::uint64_t count_unaligned(const std::vector<Operation>& operations) {
  return count_where(operations, [](const Operation& each) {
    const auto is_unaligned = [&](std::uint64_t count) {
      return count * info(each.dtype).bytes % kShardAlignment != 0;
    };
    return describe(each.collective).sharded &&
           (is_unaligned(each.size.largest()) ||
            std::ranges::any_of(each.size.shards(), is_unaligned));
  });
}

bool is_repeatable(const Workload& workload) {
  return workload.placement == Placement::out_of_place ||
         workload.allocation == Allocation::per_repeat ||
         std::ranges::none_of(workload.operations, [](const Operation& each) {
           return describe(each.collective).reduces || describe(each.collective).exchanges;
         });
}

}  // namespace collbench
