#include "collbench/nccl/arena.hpp"

#include "collbench/nccl/executable.hpp"

namespace collbench {

NcclArena::NcclArena(NcclContext& context, std::uint64_t bytes, Registration registration)
    : context_(context),
      registration_(registration),
      allocator_(device_allocator(context.nccl, registration)),
      memory_(allocator_, bytes) {
  cudaStream_t stream = context.lanes.front().stream();
  check_cuda(cudaMemsetAsync(memory_.bytes().data(), 0, memory_.bytes().size(), stream),
             "cudaMemsetAsync");
  check_cuda(cudaStreamSynchronize(stream), "cudaStreamSynchronize");
}

std::unique_ptr<Executable> NcclArena::prepare(const Plan& plan) {
  if (plan.computes && !context_.compute) {
    context_.compute.emplace(context_.group.world().rank());
  }
  return make_nccl_executable(plan, *this);
}

const std::deque<NcclLane>& NcclArena::registered_lanes(const Plan& plan) {
  std::deque<NcclLane>& lanes = context_.lanes_for(plan);
  for (std::size_t number = 0; number < plan.lanes; ++number) {
    NcclLane& lane = lanes.at(number);
    if (registration_ == Registration::none || registered_.contains(&lane)) {
      continue;
    }
    // NCCL 2.27 never reuses a window's addresses, and has only one GPU's worth of them.
    if (registration_ == Registration::symmetric && context_.nccl.is_before(28)) {
      lane.renew_communicator();
    }
    registered_.try_emplace(&lane, context_.nccl, lane.communicator(), memory_.bytes(),
                            registration_);
  }
  return lanes;
}

}  // namespace collbench
