#include "collbench/plan/plan.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "collbench/workload/errors.hpp"

namespace collbench {
namespace {

// Lasting tensors share one buffer, as they do under a framework's caching allocator.
Address carve(Plan& plan, std::uint64_t bytes) {
  Buffer& arena = plan.buffers.front();
  const Address address{0, arena.bytes};
  arena.bytes += (bytes + kTensorAlignment - 1) / kTensorAlignment * kTensorAlignment;
  return address;
}

Address fresh_buffer(Plan& plan, std::uint64_t bytes) {
  plan.buffers.push_back({bytes, Allocation::per_repeat});
  return {plan.buffers.size() - 1, 0};
}

// Gives an operation its memory. An output that is allocated anew holds no input yet, so in place
// the input is kept apart and `staging` copies it in.
Call place(Plan& plan, const Workload& workload, const Operation& operation, Member member,
           Copy& staging) {
  const Extents extents = describe(operation.collective).extents(member);
  const std::uint64_t block = operation.count * info(operation.dtype).bytes;
  const bool in_place = workload.placement == Placement::in_place;
  const bool fresh = workload.allocation == Allocation::per_repeat;

  const Address output = (fresh ? fresh_buffer : carve)(plan, extents.output * block);
  const Address view = output + extents.input_offset * block;
  const Address input = in_place && !fresh ? view : carve(plan, extents.input * block);
  if (in_place && fresh && block > 0) {
    staging.segments.push_back({input, view, extents.input * block});
  }
  plan.tensors.push_back({input, output});
  return {operation, in_place ? view : input, output, in_place};
}

void add_launch(Plan& plan, std::size_t lane, Copy staging, Launch launch) {
  if (!staging.segments.empty()) {
    plan.steps.push_back({lane, std::move(staging)});
  }
  plan.steps.push_back({lane, std::move(launch)});
}

struct LaneLoad {
  std::uint64_t bytes = 0;
  std::uint64_t calls = 0;

  bool operator<(const LaneLoad& other) const {
    return bytes != other.bytes ? bytes < other.bytes : calls < other.calls;
  }
};

// Each operation goes to the lane with the least to do so far.
std::size_t assign_lane(std::vector<LaneLoad>& loads, const Operation& operation) {
  const auto lightest = std::min_element(loads.begin(), loads.end());
  lightest->bytes += operation.count * info(operation.dtype).bytes;
  ++lightest->calls;
  return static_cast<std::size_t>(lightest - loads.begin());
}

}  // namespace

Plan make_plan(const Workload& workload, const Strategy& strategy, Member member) {
  if (strategy.recorded && workload.allocation == Allocation::per_repeat) {
    throw InputError(
        "--graph replays fixed addresses, so it cannot follow --alloc per-repeat; drop one of "
        "them");
  }
  Plan plan;
  plan.buffers.emplace_back();
  plan.lanes = std::clamp<std::size_t>(workload.operations.size(), 1, strategy.lanes);
  plan.recorded = strategy.recorded;

  std::vector<LaneLoad> loads(plan.lanes);
  std::vector<Copy> staging(plan.lanes);
  std::vector<Launch> launches(plan.lanes);
  const auto flush = [&](std::size_t lane) {
    if (!launches[lane].calls.empty()) {
      add_launch(plan, lane, std::exchange(staging[lane], {}), std::exchange(launches[lane], {}));
    }
  };
  for (const Operation& operation : workload.operations) {
    const std::size_t lane = assign_lane(loads, operation);
    launches[lane].calls.push_back(place(plan, workload, operation, member, staging[lane]));
    if (!strategy.grouped) {
      flush(lane);
    }
  }
  for (std::size_t lane = 0; lane < plan.lanes; ++lane) {
    flush(lane);
  }
  return plan;
}

std::uint64_t memory_bytes(const Plan& plan) {
  return std::accumulate(plan.buffers.begin(), plan.buffers.end(), std::uint64_t{0},
                         [](std::uint64_t sum, const Buffer& each) { return sum + each.bytes; });
}

}  // namespace collbench
