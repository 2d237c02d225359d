#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>

#include "collbench/nccl/backend.hpp"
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
};

class NcclArena final : public Arena {
 public:
  NcclArena(NcclContext& context, std::uint64_t bytes, Registration registration);

  std::unique_ptr<Executable> prepare(const Plan& plan) override;

  NcclContext& context() const { return context_; }
  Storage storage_for(const Plan& plan) const {
    return {plan, memory_, allocator_, context_.timeline};
  }

  // Collective. Sees that there are this many lanes, and that each has the memory registered.
  void connect(std::size_t lanes);

 private:
  NcclContext& context_;
  Registration registration_;
  Allocator allocator_;
  Memory memory_;
  std::deque<RegisteredBuffer> registered_;  // By lane. They must go before the memory.
};

}  // namespace collbench
