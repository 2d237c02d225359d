#pragma once

#include <chrono>
#include <deque>
#include <memory>

#include "collbench/nccl/device_data.hpp"
#include "collbench/nccl/lane.hpp"
#include "collbench/nccl/library.hpp"
#include "collbench/plan/backend.hpp"
#include "collbench/timeline/timeline.hpp"
#include "collbench/world/world.hpp"

namespace collbench {

// What the cases of a run share.
struct NcclContext {
  const World& world;
  const Timeline& timeline;
  NcclLibrary nccl;
  std::chrono::duration<double> batch_deadline;
  DeviceData data;
  std::deque<NcclLane> lanes;  // Never empty; more are made as plans need them.
};

std::unique_ptr<Executable> make_nccl_executable(const Plan& plan, NcclContext& context);

}  // namespace collbench
