#include "collbench/core/plan/call_tensors.hpp"

#include <algorithm>

#include "collbench/core/workload/buckets.hpp"

namespace collbench {
namespace {

using LaneLoads = std::vector<std::pair<std::uint64_t, std::size_t>>;  // Bytes, then calls.

// Gives a piece of work to the lane with the least to do so far.
std::size_t assign_lane(LaneLoads& loads, std::uint64_t bytes) {
  const auto lightest = std::ranges::min_element(loads);
  *lightest = {lightest->first + bytes, lightest->second + 1};
  return static_cast<std::size_t>(lightest - loads.begin());
}

std::uint64_t lane_load(const Operation& operation) {
  return operation.size.largest() * info(operation.dtype).bytes;
}

std::vector<CallTensors> one_for_each_lane(const std::vector<Operation>& operations,
                                           std::size_t lanes) {
  std::vector<CallTensors> calls(std::min(lanes, operations.size()), {.packed = true});
  LaneLoads loads(calls.size());
  for (std::size_t tensor = 0; tensor < operations.size(); ++tensor) {
    calls[assign_lane(loads, lane_load(operations[tensor]))].tensors.push_back(tensor);
  }
  return calls;
}

std::vector<CallTensors> in_buckets(const std::vector<Operation>& operations, std::uint64_t cap,
                                    int ranks) {
  std::vector<CallTensors> calls;
  std::uint64_t filled = 0;
  for (std::size_t tensor = 0; tensor < operations.size(); ++tensor) {
    const std::uint64_t bytes = operations[tensor].whole_bytes(ranks);
    if (calls.empty() || is_bucket_full(operations[tensor].collective, filled, bytes, cap)) {
      calls.push_back({.packed = true});
      filled = 0;
    }
    calls.back().tensors.push_back(tensor);
    filled += bytes;
  }
  return calls;
}

std::vector<CallTensors> small_together(const std::vector<Operation>& operations,
                                        std::uint64_t below, int ranks) {
  std::vector<CallTensors> calls{{.packed = true}};
  calls.reserve(operations.size() + 1);
  for (std::size_t tensor = 0; tensor < operations.size(); ++tensor) {
    if (operations[tensor].whole_bytes(ranks) < below) {
      calls.front().tensors.push_back(tensor);
    } else {
      calls.push_back({{tensor}});
    }
  }
  if (calls.front().tensors.empty()) {
    calls.erase(calls.begin());
  }
  return calls;
}

std::vector<CallTensors> split_by(const Strategy& strategy,
                                  const std::vector<Operation>& operations, int ranks) {
  switch (strategy.fusion) {
    case Fusion::all:
      return one_for_each_lane(operations, strategy.lanes);
    case Fusion::buckets:
      return in_buckets(operations, strategy.limit_bytes, ranks);
    case Fusion::small:
      return small_together(operations, strategy.limit_bytes, ranks);
    default:
      return small_together(operations, 0, ranks);
  }
}

}  // namespace

std::vector<CallTensors> tensors_by_call(const Workload& workload, const Strategy& strategy,
                                         int ranks) {
  std::vector<CallTensors> calls = split_by(strategy, workload.operations, ranks);
  LaneLoads loads(strategy.lanes);
  for (CallTensors& call : calls) {
    call.lane = assign_lane(loads, sum_of(call.tensors, [&](std::size_t tensor) {
                              return lane_load(workload.operations[tensor]);
                            }));
    call.packed = call.packed || workload.wire.has_value();
  }
  return calls;
}

Operation fuse(const std::vector<Operation>& operations, std::span<const std::size_t> tensors) {
  std::uint64_t shards = 0;
  for (const std::size_t tensor : tensors) {
    shards = std::max(shards, operations[tensor].size.shard_count());
  }
  std::vector<std::uint64_t> counts(std::max<std::uint64_t>(shards, 1));
  for (const std::size_t tensor : tensors) {
    for (std::uint64_t block = 0; block < counts.size(); ++block) {
      counts[block] += operations[tensor].size.of(block);
    }
  }
  Operation fused = operations[tensors.front()];
  fused.size = shards == 0                               ? TensorSize(counts.front())
               : describe(fused.collective).takes_matrix ? TensorSize::matrix(counts)
                                                         : TensorSize::uneven(counts);
  return fused;
}

std::vector<Operation> stored_flat(const Workload& workload, std::size_t lanes) {
  return mapped(one_for_each_lane(workload.operations, lanes),
                [&](const CallTensors& call) { return fuse(workload.operations, call.tensors); });
}

}  // namespace collbench
