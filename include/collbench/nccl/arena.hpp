#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>

#include "collbench/nccl/backend.hpp"
#include "collbench/nccl/compute_lane.hpp"
#include "collbench/nccl/device_data.hpp"
#include "collbench/nccl/lane.hpp"
#include "collbench/nccl/library.hpp"
#include "collbench/nccl/registration.hpp"
#include "collbench/plan/backend.hpp"
#include "collbench/timeline/timeline.hpp"
#include "collbench/world/group.hpp"

namespace collbench {

// What the cases of a run share.
struct NcclContext {
  const Group& group;
  const Timeline& timeline;
  NcclLibrary nccl;
  NcclSettings settings;
  DeviceData data;
  std::deque<NcclLane> lanes;  // Never empty; more are made as plans need them.
  // Apart, because NCCL adds two CUDA calls to each launch on a communicator once it was captured.
  std::deque<NcclLane> graph_lanes;
  std::optional<ComputeLane> compute;  // Made for the first plan that computes.

  std::deque<NcclLane>& lanes_for(const Plan& plan) { return plan.recorded ? graph_lanes : lanes; }
};

class NcclArena final : public Arena {
 public:
  NcclArena(NcclContext& context, std::uint64_t bytes, Registration registration);

  std::unique_ptr<Executable> prepare(const Plan& plan) override;

  NcclContext& context() const { return context_; }
  Storage storage_for(const Plan& plan) const {
    return {plan, memory_, allocator_, context_.timeline};
  }

  // Collective. The plan's lanes, which must be connected, with the memory registered.
  const std::deque<NcclLane>& registered_lanes(const Plan& plan);

 private:
  NcclContext& context_;
  Registration registration_;
  Allocator allocator_;
  Memory memory_;
  std::map<const NcclLane*, RegisteredBuffer> registered_;  // They must go before the memory.
};

}  // namespace collbench
