#include "collbench/nccl/lane.hpp"

#include <fmt/format.h>

namespace collbench {
namespace {

ncclDataType_t nccl_type(DType dtype) {
  switch (dtype) {
    case DType::float16:
      return ncclFloat16;
    case DType::bfloat16:
      return ncclBfloat16;
    case DType::float32:
      break;
  }
  return ncclFloat32;
}

}  // namespace

NcclLane::NcclLane(const NcclLibrary& nccl, const World& world, std::size_t number)
    : nccl_(nccl),
      stream_(make_stream(fmt::format("rank {} stream {}", world.rank(), number))),
      progress_(make_ordering_event()) {
  ncclUniqueId id{};
  if (world.is_root()) {
    nccl.check(nccl.get_unique_id(&id), "ncclGetUniqueId");
  }
  world.broadcast(std::as_writable_bytes(std::span(&id, 1)), 0);
  // A blocking communicator: the other kind starts a thread for each operation.
  nccl.check(nccl.comm_init_rank(&comm_, world.size(), id, world.rank()), "ncclCommInitRank");
}

NcclLane::~NcclLane() {
  nccl_.comm_destroy(comm_);
}

void NcclLane::enqueue(const Launch& launch, const Storage& storage) const {
  if (launch.calls.size() == 1) {
    enqueue(launch.calls.front(), storage);
    return;
  }
  // Nothing reaches the stream before the group ends, so no event may be recorded in between.
  nccl_.check(nccl_.group_start(), "ncclGroupStart");
  for (const Call& call : launch.calls) {
    enqueue(call, storage);
  }
  nccl_.check(nccl_.group_end(), "ncclGroupEnd");
}

void NcclLane::enqueue(const Call& call, const Storage& storage) const {
  const void* const send = storage.at(call.send);
  void* const receive = storage.at(call.receive);
  const std::size_t count = call.operation.count;
  const ncclDataType_t type = nccl_type(call.operation.dtype);
  switch (call.operation.collective) {
    case CollectiveId::allgather:
      return nccl_.check(nccl_.all_gather(send, receive, count, type, comm_, stream()),
                         "ncclAllGather");
    case CollectiveId::allreduce:
      return nccl_.check(nccl_.all_reduce(send, receive, count, type, ncclSum, comm_, stream()),
                         "ncclAllReduce");
  }
}

void NcclLane::enqueue(const Copy& copy, const Storage& storage) const {
  for (const Segment& segment : copy.segments) {
    check_cuda(cudaMemcpyAsync(storage.at(segment.to), storage.at(segment.from), segment.bytes,
                               cudaMemcpyDeviceToDevice, stream()),
               "cudaMemcpyAsync");
  }
}

void NcclLane::wait_for(const NcclLane& other) const {
  check_cuda(cudaEventRecord(other.progress_.get(), other.stream()), "cudaEventRecord");
  check_cuda(cudaStreamWaitEvent(stream(), other.progress_.get(), 0), "cudaStreamWaitEvent");
}

void NcclLane::check_async_error() const {
  ncclResult_t state = ncclSuccess;
  nccl_.check(nccl_.comm_get_async_error(comm_, &state), "ncclCommGetAsyncError");
  if (state != ncclInProgress) {
    nccl_.check(state, "an NCCL operation in flight");
  }
}

}  // namespace collbench
