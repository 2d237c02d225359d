#include "collbench/backends/nccl/context.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "collbench/backends/nccl/variables.hpp"
#include "collbench/base/errors.hpp"

namespace collbench {
namespace {

// By lane, those of the plan's collectives that NCCL runs as sends and receives.
std::set<std::pair<std::size_t, Exchange>> exchanges_of(const Plan& plan) {
  std::set<std::pair<std::size_t, Exchange>> exchanges;
  for (const Step& step : plan.steps) {
    if (const auto* const launch = std::get_if<Launch>(&step.action)) {
      for (const Call& call : launch->calls) {
        const Collective& collective = describe(call.operation.collective);
        if (plan.member.ranks > 1 &&
            (collective.exchanges || (collective.rooted && collective.sharded))) {
          exchanges.emplace(step.lane, Exchange{collective.id, call.operation.root});
        }
      }
    }
  }
  return exchanges;
}

}  // namespace

TinyCall::TinyCall(CollectiveId collective, int root, Member member, const Timeline& timeline)
    : plan_(make_plan({batch_of({collective, DType::float32, Reduction::sum, root}, {1}),
                       Placement::out_of_place},
                      kGrouped, member)),
      memory_(allocator_, memory_bytes(plan_)),
      storage_(plan_, memory_, allocator_, timeline) {}

void TinyCall::enqueue(const NcclLane& lane) const {
  lane.enqueue(std::get<Launch>(plan_.steps.front().action), storage_);
}

void NcclContext::choose_stream_barrier() {
  for (const CollectiveId collective : {CollectiveId::allreduce, CollectiveId::allgather}) {
    try {
      stream_barrier.emplace(collective, 0, group.member(), timeline).enqueue(lanes.front());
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

bool NcclContext::is_connected(const Plan& plan) const {
  const std::deque<NcclLane>& own = plan.recorded ? graph_lanes : lanes;
  return own.size() >= plan.lanes &&
         std::ranges::all_of(exchanges_of(plan), [&](const auto& exchange) {
           return own[exchange.first].exchanges.contains(exchange.second);
         });
}

void NcclContext::connect(const Plan& plan) {
  std::deque<NcclLane>& own = lanes_for(plan);
  while (own.size() < plan.lanes) {
    own.emplace_back(nccl, group, own.size(), settings.stream_priority);
  }
  // NCCL takes hundreds of megabytes for a peer at the first send, however small. No reserve is
  // right for every topology, so that memory is taken before the free memory is measured.
  for (const auto& needed : exchanges_of(plan)) {
    if (const Exchange exchange = needed.second;
        own[needed.first].exchanges.insert(exchange).second) {
      connecting_call.emplace(exchange.first, exchange.second, group.member(), timeline)
          .enqueue(own[needed.first]);
      wait_until_idle({&own[needed.first]});
    }
  }
}

}  // namespace collbench
