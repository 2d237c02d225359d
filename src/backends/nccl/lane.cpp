#include "collbench/backends/nccl/lane.hpp"

#include <thread>
#include <utility>

#include "collbench/backends/nccl/calls.hpp"
#include "collbench/backends/nccl/observer.hpp"
#include "collbench/backends/nccl/variables.hpp"

namespace collbench {

NcclLane::NcclLane(const NcclLibrary& nccl, const Group& group, Lane lane, SharedStream stream,
                   bool is_observed)
    : nccl_(nccl),
      group_(group),
      lane_(std::move(lane)),
      stream_(std::move(stream)),
      is_observed_(is_observed) {
  connect();
}

void NcclLane::connect() {
  std::optional<Peers> subgroup;
  if (!lane_.group.empty()) {
    subgroup.emplace(Communicator::of_ranks(group_.communicator(), lane_.group),
                     group_.oversubscribed());
  }
  const Peers& members = subgroup ? *subgroup : static_cast<const Peers&>(group_);
  ncclUniqueId id{};
  if (members.is_root()) {
    nccl_.check(nccl_.get_unique_id(&id), "ncclGetUniqueId");
  }
  id = members.value_on(0, id);
  // The root may return from a broadcast that only its further calls of MPI would complete.
  members.barrier();
  // NCCL reads these variables anew for each communicator.
  const ForcingVariables forcing(lane_.choice);
  const ScopedVariable profiler(kProfilerVariable, is_observed_ ? kInsideProgram : "");
  // A blocking communicator: the other kind starts a thread for each operation.
  if (lane_.choice.ctas.empty()) {
    return nccl_.check(nccl_.comm_init_rank(&comm_, members.size(), id, members.rank()),
                       "ncclCommInitRank");
  }
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.minCTAs = config.maxCTAs = std::stoi(lane_.choice.ctas);
  nccl_.check(nccl_.comm_init_rank_config(&comm_, members.size(), id, members.rank(), &config),
              "ncclCommInitRankConfig");
}

void NcclLane::renew_communicator() {
  nccl_.check(nccl_.comm_destroy(std::exchange(comm_, nullptr)), "ncclCommDestroy");
  connect();
}

NcclLane::~NcclLane() {
  nccl_.comm_destroy(comm_);
}

void NcclLane::enqueue(const Launch& launch, const Storage& storage) const {
  const NcclTarget target{nccl_, comm_, stream()};
  if (launch.calls.size() == 1) {
    enqueue_call(launch.calls.front(), storage, target);
    return;
  }
  // Nothing reaches the stream before the group ends, so no event may be recorded in between.
  nccl_.check(nccl_.group_start(), "ncclGroupStart");
  for (const Call& call : launch.calls) {
    enqueue_call(call, storage, target);
  }
  nccl_.check(nccl_.group_end(), "ncclGroupEnd");
}

void NcclLane::wait_for(const NcclLane& other) const {
  order_streams(other.stream(), other.progress_, stream());
}

void NcclLane::check_async_error() const {
  ncclResult_t state = ncclSuccess;
  nccl_.check(nccl_.comm_get_async_error(comm_, &state), "ncclCommGetAsyncError");
  if (state != ncclInProgress) {
    nccl_.check(state, "an NCCL operation in flight");
  }
}

// cudaStreamSynchronize would hide NCCL's report of a lost peer. On an error the job is ended
// without ncclCommAbort, which waits for captured graphs to be destroyed.
void wait_until_idle(const std::vector<const NcclLane*>& lanes) {
  while (true) {
    const cudaError_t state = cudaStreamQuery(lanes.front()->stream());
    for (const NcclLane* const lane : lanes) {
      lane->check_async_error();
    }
    if (state != cudaErrorNotReady) {
      return check_cuda(state, "the batch");
    }
    // NCCL's proxy thread may be bound to the same core.
    std::this_thread::yield();
  }
}

}  // namespace collbench
