#pragma once

#include <list>
#include <optional>

#include "collbench/backends/nccl/backend.hpp"
#include "collbench/backends/nccl/compute_lane.hpp"
#include "collbench/backends/nccl/controls.hpp"
#include "collbench/backends/nccl/device_data.hpp"
#include "collbench/backends/nccl/lane.hpp"
#include "collbench/backends/nccl/library.hpp"
#include "collbench/backends/timeline/timeline.hpp"
#include "collbench/runtime/ranks/group.hpp"

namespace collbench {

// One launch of calls on one element each, in memory of its own.
class TinyCall {
 public:
  TinyCall(const std::vector<Exchange>& calls, Member member, const Timeline& timeline);

  void enqueue(const NcclLane& lane) const;

 private:
  Plan plan_;
  Allocator allocator_{allocate_on_device, release_on_device};
  Memory memory_;
  Storage storage_;
};

// Destroying a communicator is collective, so all ranks must do it in one order: the newest first.
struct NcclLanes : std::list<NcclLane> {
  NcclLanes() = default;
  ~NcclLanes() { close(); }

  void close() {
    while (!empty()) {
      pop_back();
    }
  }

  void close_tuned() {
    for (auto lane = end(); lane != begin();) {
      --lane;
      lane = lane->lane().choice.is_default() ? lane : erase(lane);
    }
  }
};

// What the cases of a run share.
struct NcclContext {
  const Group& group;
  const Timeline& timeline;
  NcclLibrary nccl;
  NcclSettings settings;
  NcclControls controls{group, nccl, settings};
  DeviceData data;
  NcclLanes lanes;  // Never empty; more are made as plans need them.
  // Graphs get their own lanes, because NCCL adds two CUDA calls to each launch on a communicator
  // that has ever been captured.
  NcclLanes graph_lanes;
  std::optional<ComputeLane> compute;  // Made for the first plan that computes.
  // Lines the GPUs up: none finishes it before all have begun it.
  std::optional<TinyCall> stream_barrier;
  // The last call that connected to peers. It is kept here because a local would be freed as an
  // error unwinds, and cudaFree would wait for ever for the failed call.
  std::optional<TinyCall> connecting_call;

  // Collective over the lane's ranks if it is new. The lane of all ranks on its stream comes first.
  NcclLane& open_lane(const Lane& lane, bool recorded);

  bool wants_stream_barrier() const { return !settings.host_clock && group.size() > 1; }
  // Collective. Leaves stream_barrier empty if NCCL_ALGO or NCCL_PROTO allows no suitable
  // collective.
  void choose_stream_barrier();

  bool is_connected(const Plan& plan) const;
  // Collective. Makes the plan's lanes, and their connections to single peers.
  void connect(const Plan& plan);
};

}  // namespace collbench
