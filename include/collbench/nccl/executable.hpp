#pragma once

#include <deque>
#include <memory>

#include "collbench/nccl/backend.hpp"
#include "collbench/nccl/device_data.hpp"
#include "collbench/nccl/lane.hpp"
#include "collbench/nccl/library.hpp"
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

std::unique_ptr<Executable> make_nccl_executable(const Plan& plan, NcclContext& context);

}  // namespace collbench
