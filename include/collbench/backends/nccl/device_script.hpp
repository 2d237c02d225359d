#pragma once

#include <functional>
#include <span>
#include <vector>

#include "collbench/backends/nccl/compute_lane.hpp"
#include "collbench/backends/nccl/cuda_handles.hpp"
#include "collbench/backends/timeline/timeline.hpp"
#include "collbench/core/plan/plan.hpp"

namespace collbench {

// Puts a plan's script on its streams and on the compute lane's.
class DeviceScript {
 public:
  // `compute` is null unless the plan computes.
  DeviceScript(const Plan& plan, std::vector<cudaStream_t> streams, ComputeLane* compute,
               const Timeline& timeline);

  // The whole script runs after the earlier work on the first stream, and before its later work.
  void enqueue(const std::function<void(const Issue&)>& issue) const;

  // Both describe the last run, which must have finished. `start` was recorded just before it.
  double compute_us() const;
  std::vector<double> marks_us(const Event& start) const;

 private:
  void wait(StreamWait order) const;

  std::span<const Instruction> script_;
  std::vector<cudaStream_t> streams_;
  std::vector<std::size_t> side_streams_;  // All but the first, and the compute's if there is one.
  const ComputeLane* compute_;
  const Timeline& timeline_;
  Event order_ = make_event(cudaEventDisableTiming);
  std::vector<Event> marks_;
  std::vector<Event> compute_ends_;  // Before and after each Compute.
};

}  // namespace collbench
