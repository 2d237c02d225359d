#include "collbench/backends/nccl/context.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "collbench/backends/nccl/variables.hpp"
#include "collbench/base/errors.hpp"

namespace collbench {
namespace {

// The lane's calls that NCCL runs as sends and receives, and whose peers are not yet connected.
std::set<Exchange> new_exchanges(const Plan& plan, const NcclControls& controls,
                                 const NcclLane& connected) {
  std::set<Exchange> exchanges;
  for (const Action& action : plan.actions) {
    const bool is_own = controls.lane_of(plan, action) == connected.lane();
    for (const Call& call : is_own ? action.calls() : std::span<const Call>()) {
      const Collective& collective = describe(call.operation.collective);
      const Exchange exchange{collective.id, call.operation.root};
      if (call.member.ranks > 1 &&
          (collective.exchanges || (collective.rooted && collective.sharded)) &&
          !connected.exchanges.contains(exchange)) {
        exchanges.insert(exchange);
      }
    }
  }
  return exchanges;
}

Workload one_element_each(const std::vector<Exchange>& calls) {
  Workload workload{.placement = Placement::out_of_place};
  for (const Exchange& call : calls) {
    workload.operations.push_back({call.first, DType::float32, Reduction::sum, call.second, 1});
  }
  return workload;
}

}  // namespace

TinyCall::TinyCall(const std::vector<Exchange>& calls, Member member, const Timeline& timeline)
    : plan_(make_plan(one_element_each(calls), kGrouped, member)),
      memory_(allocator_, memory_bytes(plan_)),
      storage_(plan_, memory_, allocator_, timeline) {}

void TinyCall::enqueue(const NcclLane& lane) const {
  lane.enqueue(std::get<Launch>(plan_.actions.front().work), storage_);
}

void NcclContext::choose_stream_barrier() {
  for (const CollectiveId collective : {CollectiveId::allreduce, CollectiveId::allgather}) {
    try {
      stream_barrier.emplace(std::vector{Exchange{collective, 0}}, group.member(), timeline)
          .enqueue(lanes.front());
      break;
    } catch (const LibraryError&) {
      // A user who forces an algorithm may leave NCCL none for this collective.
      if (!restricts_algorithms()) {
        throw;
      }
      stream_barrier.reset();
    }
  }
  wait_until_idle({&lanes.front()});
}

NcclLane& NcclContext::open_lane(const Lane& lane, bool recorded) {
  NcclLanes& own = recorded ? graph_lanes : lanes;
  if (const auto found = std::ranges::find(own, lane, &NcclLane::lane); found != own.end()) {
    return *found;
  }
  return own.emplace_back(
      nccl, group, lane,
      lane == Lane{lane.stream}
          ? make_stream(fmt::format("rank {} stream {}", group.world().rank(), lane.stream),
                        settings.stream_priority)
          : std::ranges::find(own, Lane{lane.stream}, &NcclLane::lane)->shared_stream(),
      settings.observes);
}

bool NcclContext::is_connected(const Plan& plan) const {
  const NcclLanes& own = plan.recorded ? graph_lanes : lanes;
  return std::ranges::all_of(controls.lanes_of(plan), [&](const Lane& each) {
    const auto lane = std::ranges::find(own, each, &NcclLane::lane);
    return lane != own.end() && new_exchanges(plan, controls, *lane).empty();
  });
}

// NCCL takes hundreds of megabytes for a peer at the first send, however small. No reserve is right
// for every topology, so that memory is taken here, before the free memory is measured.
//
// A first send or receive also blocks the host until its peer makes the matching call. In a
// pipeline's own order that can deadlock, so a rank connects to all of its peers in one launch.
void NcclContext::connect(const Plan& plan) {
  for (const Lane& each : controls.lanes_of(plan)) {
    NcclLane& lane = open_lane(each, plan.recorded);
    const auto run = [&](const std::vector<Exchange>& calls) {
      connecting_call.emplace(calls, place_in(lane.lane().group, group.member()), timeline)
          .enqueue(lane);
      wait_until_idle({&lane});
    };
    std::vector<Exchange> with_peers;
    for (const Exchange& exchange : new_exchanges(plan, controls, lane)) {
      lane.exchanges.insert(exchange);
      describe(exchange.first).has_peer ? with_peers.push_back(exchange) : run({exchange});
    }
    if (!with_peers.empty()) {
      run(with_peers);
    }
  }
}

}  // namespace collbench
