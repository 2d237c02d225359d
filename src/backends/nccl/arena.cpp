#include "collbench/backends/nccl/arena.hpp"

#include <algorithm>

#include "collbench/backends/nccl/variables.hpp"

namespace collbench {

NcclArena::NcclArena(NcclContext& context, std::uint64_t bytes, Registration registration)
    : context_(context),
      registration_(registration),
      allocator_(device_allocator(
          context.nccl, registration != Registration::none || context.settings.nccl_allocates)),
      memory_(allocator_, bytes) {
  cudaStream_t stream = context.lanes.front().stream();
  check_cuda(cudaMemsetAsync(memory_.bytes().data(), 0, memory_.bytes().size(), stream),
             "cudaMemsetAsync");
  check_cuda(cudaStreamSynchronize(stream), "cudaStreamSynchronize");
}

// NCCL registers the buffers of a graph, knows them by address alone, and lets go of them some time
// after the graph is gone. New memory at the same address would be sent from the freed memory, so
// the graphs' communicators go first.
NcclArena::~NcclArena() {
  registered_.clear();
  if (was_captured_ && context_.group.size() > 1) {
    context_.graph_lanes.close();
  }
}

std::vector<const NcclLane*> NcclArena::registered_lanes(const Plan& plan) {
  std::vector<const NcclLane*> lanes;
  was_captured_ = was_captured_ || plan.recorded;
  // NCCL registers a graph's memory by itself, and where that is from its own allocator, it leaks a
  // multicast object each time. If we register the memory too, NCCL keeps and reuses its first
  // object.
  const bool prolongs = plan.recorded && context_.settings.nccl_allocates &&
                        context_.nccl.comm_register != nullptr &&
                        !is_turned_off("NCCL_GRAPH_REGISTER");
  // NCCL 2.27 never reuses a window's addresses, and has only one GPU's worth of them.
  const bool renews = registration_ == Registration::symmetric && context_.nccl.is_before(28);
  for (const Lane& each : context_.controls.lanes_of(plan)) {
    NcclLane& lane = context_.open_lane(each, plan.recorded);
    lanes.push_back(&lane);
    if ((registration_ == Registration::none && !prolongs) || registered_.contains(&lane)) {
      continue;
    }
    if (renews) {
      lane.renew_communicator();
      lane.exchanges.clear();
    }
    registered_.try_emplace(&lane, context_.nccl, lane.communicator(), memory_.bytes(),
                            registration_);
  }
  if (renews) {
    context_.connect(plan);  // A new communicator has no connections to single peers.
  }
  return lanes;
}

bool NcclArena::has_windows() const {
  return std::ranges::all_of(registered_, [](const auto& each) { return each.second.is_window(); });
}

}  // namespace collbench
