#pragma once

// Which tensors a strategy puts into each call. The answer is the same on every rank.

#include <cstddef>
#include <span>
#include <vector>

#include "collbench/core/workload/strategy.hpp"
#include "collbench/core/workload/workload.hpp"

namespace collbench {

// The tensors of one call.
struct CallTensors {
  std::vector<std::size_t> tensors;
  bool packed = false;  // They go through a staging buffer. Otherwise there is just one.
  std::size_t lane = 0;

  bool operator==(const CallTensors&) const = default;
};

// In the order of issue. Lanes are numbered without gaps.
std::vector<CallTensors> tensors_by_call(const Workload& workload, const Strategy& strategy,
                                         int ranks);

// One operation whose every block holds that block of each of the tensors, end to end.
Operation fuse(const std::vector<Operation>& operations, std::span<const std::size_t> tensors);

// The same data as one flat tensor for each lane.
std::vector<Operation> stored_flat(const Workload& workload, std::size_t lanes);

}  // namespace collbench
