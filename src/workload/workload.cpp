#include "collbench/workload/workload.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "collbench/workload/errors.hpp"
#include "collbench/workload/limits.hpp"
#include "collbench/workload/text.hpp"

namespace collbench {

std::string_view name_of(Placement placement) {
  return placement == Placement::in_place ? "in_place" : "out_of_place";
}

std::string_view name_of(Allocation allocation) {
  return allocation == Allocation::once ? "once" : "per-repeat";
}

std::vector<Operation> batch_of(CollectiveId collective, DType dtype,
                                const std::vector<std::uint64_t>& counts) {
  std::vector<Operation> operations;
  operations.reserve(counts.size());
  for (const std::uint64_t count : counts) {
    operations.push_back({collective, dtype, count});
  }
  return operations;
}

std::uint64_t message_bytes(const std::vector<Operation>& operations, int ranks) {
  std::uint64_t total = 0;
  for (const Operation& operation : operations) {
    const std::uint64_t per_count =
        describe(operation.collective).extents({0, ranks}).message * info(operation.dtype).bytes;
    if (operation.count > (kMaxLayoutBytes - total) / per_count) {
      throw InputError(
          fmt::format("on {}, a layout is past the limit of 2^53 bytes; use smaller sizes",
                      count_of(static_cast<std::uint64_t>(ranks), "rank")));
    }
    total += operation.count * per_count;
  }
  return total;
}

bool is_repeatable(const Workload& workload) {
  return workload.placement == Placement::out_of_place ||
         workload.allocation == Allocation::per_repeat ||
         std::none_of(workload.operations.begin(), workload.operations.end(),
                      [](const Operation& each) { return describe(each.collective).reduces; });
}

}  // namespace collbench
