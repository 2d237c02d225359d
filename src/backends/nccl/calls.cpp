#include "collbench/backends/nccl/calls.hpp"

#include <array>

#include "collbench/backends/nccl/cuda_handles.hpp"

namespace collbench {
namespace {

// Headers before 2.24 lack these two.
constexpr int kFloat8E4M3 = 10;
constexpr int kFloat8E5M2 = 11;
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 24, 0)
static_assert(kFloat8E4M3 == ncclFloat8e4m3 && kFloat8E5M2 == ncclFloat8e5m2);
#endif

ncclDataType_t nccl_type(const Operation& operation) {
  // In the order of DType.
  constexpr std::array<int, kDTypes.size()> kTypes{
      ncclFloat16, ncclBfloat16, ncclFloat32, ncclFloat64, kFloat8E4M3, kFloat8E5M2,
      ncclInt8,    ncclUint8,    ncclInt32,   ncclUint32,  ncclInt64,   ncclUint64};
  // 8-bit floats are moved as bytes, because before 2.28 NCCL needs sm_90 even to move them.
  return is_float8(operation.dtype) && !describe(operation.collective).reduces
             ? ncclUint8
             : static_cast<ncclDataType_t>(kTypes.at(static_cast<std::size_t>(operation.dtype)));
}

ncclRedOp_t nccl_op(Reduction reduction) {
  // In the order of Reduction.
  constexpr std::array kOps{ncclSum, ncclProd, ncclMin, ncclMax, ncclAvg};
  return kOps.at(static_cast<std::size_t>(reduction));
}

enum class Form : std::uint8_t { own_call, broadcasts, reduces, sends };

struct Method {
  Form form;
  const char* name;
};

constexpr Method kSends{Form::sends, "grouped ncclSend and ncclRecv"};

Method method_of(const Operation& operation, const NcclLibrary& nccl) {
  const auto own_call = [](const char* name, bool exists = true) {
    return exists ? Method{Form::own_call, name} : kSends;
  };
  const bool uneven = operation.size.is_uneven();
  switch (operation.collective) {
    case CollectiveId::allgather:
      return uneven ? Method{Form::broadcasts, "grouped ncclBroadcast"} : own_call("ncclAllGather");
    case CollectiveId::allreduce:
      return own_call("ncclAllReduce");
    case CollectiveId::reducescatter:
      return uneven ? Method{Form::reduces, "grouped ncclReduce"} : own_call("ncclReduceScatter");
    case CollectiveId::broadcast:
      return own_call("ncclBroadcast");
    case CollectiveId::reduce:
      return own_call("ncclReduce");
    case CollectiveId::alltoall:
      return own_call("ncclAlltoAll", nccl.all_to_all != nullptr);
    case CollectiveId::gather:
      return own_call("ncclGather", nccl.gather != nullptr);
    case CollectiveId::scatter:
      return own_call("ncclScatter", nccl.scatter != nullptr);
    default:
      return kSends;
  }
}

class Enqueuer {
 public:
  Enqueuer(const Call& call, const Storage& storage, const NcclTarget& target)
      : operation_(call.operation),
        nccl_(target.nccl),
        comm_(target.comm),
        stream_(target.stream),
        member_(call.member),
        send_(storage.at(call.send)),
        receive_(storage.at(call.receive)),
        type_(nccl_type(operation_)),
        op_(nccl_op(operation_.reduction)) {}

  ncclResult_t own_call() const {
    const std::size_t count = operation_.size.largest();
    const int root = operation_.root;
    switch (operation_.collective) {
      case CollectiveId::allgather:
        return nccl_.all_gather(send_, receive_, count, type_, comm_, stream_);
      case CollectiveId::allreduce:
        return nccl_.all_reduce(send_, receive_, count, type_, op_, comm_, stream_);
      case CollectiveId::reducescatter:
        return nccl_.reduce_scatter(send_, receive_, count, type_, op_, comm_, stream_);
      case CollectiveId::broadcast:
        return nccl_.broadcast(send_, receive_, count, type_, root, comm_, stream_);
      case CollectiveId::reduce:
        return nccl_.reduce(send_, receive_, count, type_, op_, root, comm_, stream_);
      case CollectiveId::alltoall:
        return nccl_.all_to_all(send_, receive_, count, type_, comm_, stream_);
      case CollectiveId::gather:
        return nccl_.gather(send_, receive_, count, type_, root, comm_, stream_);
      case CollectiveId::scatter:
        return nccl_.scatter(send_, receive_, count, type_, root, comm_, stream_);
      default:
        return ncclInvalidUsage;
    }
  }

  // NCCL has no uneven collectives, so each rank is the root for its own shard, as in PyTorch.
  // The other ranks name the shard on both sides, since NCCL ignores the side that they lack.
  void for_each_shard(Form form) const {
    for (int root = 0; root < member_.ranks; ++root) {
      const auto block = static_cast<std::uint64_t>(root);
      const std::uint64_t offset = operation_.bytes({0, block});
      const std::size_t count = operation_.size.of(block);
      const bool own = root == member_.rank;
      if (form == Form::broadcasts) {
        nccl_.check(nccl_.broadcast(own ? send_ : receive_ + offset, receive_ + offset, count,
                                    type_, root, comm_, stream_),
                    "ncclBroadcast");
      } else {
        nccl_.check(nccl_.reduce(send_ + offset, own ? receive_ : send_ + offset, count, type_, op_,
                                 root, comm_, stream_),
                    "ncclReduce");
      }
    }
  }

  void send_and_receive() const {
    const CollectiveId collective = operation_.collective;
    const int root = operation_.root;
    const Extents extents = operation_.extents(member_);
    if (collective == CollectiveId::sendrecv) {
      send(extents.input, 0, member_.next());
      receive(extents.output, 0, member_.previous());
      return;
    }
    // Before 2.19.4, NCCL can mismatch a rank's sends to itself among lone sends or receives.
    const bool copies_own_block =
        (describe(collective).rooted || describe(collective).takes_matrix) &&
        nccl_.is_before(19, 4);
    if (copies_own_block && extents.input.count > 0 && extents.output.count > 0) {
      copy_own_block(extents);
    }
    const int left_out = copies_own_block ? member_.rank : -1;
    // With one block for each rank, block N is for rank N. A single block is for the root or peer.
    for (std::uint64_t number = 0; number < extents.input.count; ++number) {
      if (const int peer = extents.input.count == 1 ? root : static_cast<int>(number);
          peer != left_out) {
        send(extents.input, number, peer);
      }
    }
    for (std::uint64_t number = 0; number < extents.output.count; ++number) {
      if (const int peer = extents.output.count == 1 ? root : static_cast<int>(number);
          peer != left_out) {
        receive(extents.output, number, peer);
      }
    }
  }

 private:
  void copy_own_block(const Extents& extents) const {
    const auto own_in = [&](Blocks view) {
      return view.first + (view.count == 1 ? 0 : static_cast<std::uint64_t>(member_.rank));
    };
    const std::byte* const from = send_ + operation_.offset(extents.input, own_in(extents.input));
    std::byte* const to = receive_ + operation_.offset(extents.output, own_in(extents.output));
    if (const std::uint64_t bytes = operation_.bytes({own_in(extents.input), 1});
        from != to && bytes > 0) {
      check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream_),
                 "cudaMemcpyAsync");
    }
  }

  // Both ranks of a pair know its count, so both leave out an empty one.
  void send(Blocks view, std::uint64_t number, int peer) const {
    if (const std::size_t count = operation_.size.of(view.first + number); count > 0) {
      nccl_.check(nccl_.send(send_ + operation_.bytes({view.first, number}), count, type_, peer,
                             comm_, stream_),
                  "ncclSend");
    }
  }

  void receive(Blocks view, std::uint64_t number, int peer) const {
    if (const std::size_t count = operation_.size.of(view.first + number); count > 0) {
      nccl_.check(nccl_.recv(receive_ + operation_.bytes({view.first, number}), count, type_, peer,
                             comm_, stream_),
                  "ncclRecv");
    }
  }

  const Operation& operation_;
  const NcclLibrary& nccl_;
  ncclComm_t comm_;
  cudaStream_t stream_;
  Member member_;
  std::byte* send_;
  std::byte* receive_;
  ncclDataType_t type_;
  ncclRedOp_t op_;
};

}  // namespace

void enqueue_call(const Call& call, const Storage& storage, const NcclTarget& target) {
  const NcclLibrary& nccl = target.nccl;
  const Method method = method_of(call.operation, nccl);
  const Enqueuer enqueuer(call, storage, target);
  // On one rank, NCCL 2.19 fails on an empty average.
  if (call.operation.size.largest() == 0 &&
      (method.form != Form::own_call || call.member.ranks == 1)) {
    return;
  }
  if (method.form == Form::own_call) {
    return nccl.check(enqueuer.own_call(), method.name);
  }
  nccl.check(nccl.group_start(), "ncclGroupStart");
  if (method.form == Form::sends) {
    enqueuer.send_and_receive();
  } else {
    enqueuer.for_each_shard(method.form);
  }
  nccl.check(nccl.group_end(), "ncclGroupEnd");
}

std::string_view nccl_call_name(const Operation& operation, const NcclLibrary& nccl) {
  return method_of(operation, nccl).name;
}

}  // namespace collbench
