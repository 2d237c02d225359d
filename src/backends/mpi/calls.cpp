#include "collbench/backends/mpi/calls.hpp"

#include <climits>
#include <optional>

#include "collbench/backends/mpi/mpich_workaround.hpp"

namespace collbench {

namespace {

// A send and its receive have different places in their launches, so they cannot use that place as
// a tag, as a ring does. MPI matches them in order instead. Every MPI allows a tag this large.
constexpr int kPointToPointTag = 32767;

bool has_count_table(const Operation& operation) {
  return operation.size.is_uneven() || operation.collective == CollectiveId::alltoallv;
}

}  // namespace

std::string_view mpi_call_name(const Operation& operation) {
  // In the order of CollectiveId. Those after them are made of sends and receives.
  constexpr std::array kNames{"MPI_Allgather", "MPI_Allreduce", "MPI_Reduce_scatter_block",
                              "MPI_Bcast",     "MPI_Reduce",    "MPI_Alltoall",
                              "MPI_Gather",    "MPI_Scatter"};
  if (has_count_table(operation)) {
    const Collective& collective = describe(operation.collective);
    return collective.takes_matrix ? "MPI_Alltoallv"
           : collective.reduces    ? "MPI_Reduce_scatter"
                                   : "MPI_Allgatherv";
  }
  const auto number = static_cast<std::size_t>(operation.collective);
  return number < kNames.size() ? kNames.at(number) : "MPI_Sendrecv";
}

BufferRule mpi_buffer_rule(const Operation& operation) {
  switch (operation.collective) {
    case CollectiveId::reducescatter:
      return aborts_in_place(operation) ? BufferRule::two_buffers : BufferRule::result_first;
    case CollectiveId::broadcast:
      return BufferRule::one_buffer;
    case CollectiveId::alltoallv:  // MPI_IN_PLACE needs a symmetric matrix.
    case CollectiveId::sendrecv:
      // MPI_Sendrecv_replace makes such a copy too, but MPI 3.1 has it only as a blocking call.
      return BufferRule::two_buffers;
    default:
      return BufferRule::none;
  }
}

bool needs_large_counts(const Call& call) {
  const Operation& operation = call.operation;
  return (has_count_table(operation) ? operation.whole_count(call.member.ranks)
                                     : operation.size.largest()) > INT_MAX;
}

void MpiCalls::prepare(const Call& call) {
  const Operation& operation = call.operation;
  if (!has_count_table(operation)) {
    return;
  }
  const Extents extents = operation.extents(call.member);
  const std::vector<Blocks> views = operation.collective == CollectiveId::alltoallv
                                        ? std::vector{extents.input, extents.output}
                                        : std::vector{Blocks{0, operation.size.shard_count()}};
  const auto fill = [&]<typename Count, typename Offset>(Shards<Count, Offset>& table) {
    for (const Blocks view : views) {
      for (std::uint64_t block = view.first; block < view.end(); ++block) {
        table.counts.push_back(static_cast<Count>(operation.size.of(block)));
        table.starts.push_back(
            static_cast<Offset>(operation.size.of({view.first, block - view.first})));
      }
    }
  };
  ShardTables& tables = shards_[&call];
  needs_large_counts(call) ? fill(std::get<1>(tables)) : fill(std::get<0>(tables));
}

// NOLINTNEXTLINE(readability-non-const-parameter): MPI writes the requests.
[[gnu::flatten]] void MpiCalls::issue(const Call& call, CallMode mode, MPI_Request* requests,
                                      int tag) const {
  const Operation& operation = call.operation;
  const CallForm form{mode, needs_large_counts(call),
                      operation.size.of(static_cast<std::uint64_t>(call.member.rank)), requests};
  std::optional<ChosenAlgorithm> algorithm;
  if (mode == CallMode::persistent || is_long_small_float_allreduce(operation)) {
    algorithm.emplace(operation, call.member.ranks);
  }
  if (has_count_table(operation)) {
    issue_uneven(call, form);
  } else if (operation.collective == CollectiveId::sendrecv ||
             operation.collective == CollectiveId::send ||
             operation.collective == CollectiveId::recv) {
    send_or_receive(call, form, tag);
  } else {
    issue_collective(call, form);
  }
}

void MpiCalls::issue_collective(const Call& call, const CallForm& form) const {
  const Operation& operation = call.operation;
  void* const input = storage_.at(call.send);
  void* const output = storage_.at(call.receive);
  const void* const send = call.in_place ? MPI_IN_PLACE : input;
  MPI_Datatype type = MpiTypes::type(operation.dtype);
  MPI_Op op = types_.op(operation.dtype, operation.reduction);
  const int root = operation.root;

  const auto moving = [&](auto function, auto count, auto... last) {
    return function(send, count, type, output, count, type, comm_, last...);
  };
  const auto reducing = [&](auto function, auto count, auto... last) {
    return function(send, output, count, type, op, comm_, last...);
  };
  const auto broadcasting = [&](auto function, auto count, auto... last) {
    return function(output, count, type, root, comm_, last...);
  };
  const auto reducing_to_root = [&](auto function, auto count, auto... last) {
    return function(send, output, count, type, op, root, comm_, last...);
  };
  const auto gathering = [&](auto function, auto count, auto... last) {
    return function(send, count, type, output, count, type, root, comm_, last...);
  };
  const auto scattering = [&](auto function, auto count, auto... last) {
    return function(input, count, type, call.in_place ? MPI_IN_PLACE : output, count, type, root,
                    comm_, last...);
  };
  switch (operation.collective) {
    case CollectiveId::allgather:
      return COLLBENCH_CALL(form, moving, MPI_Allgather, MPI_Iallgather);
    case CollectiveId::allreduce:
      return COLLBENCH_CALL(form, reducing, MPI_Allreduce, MPI_Iallreduce);
    case CollectiveId::reducescatter:
      return COLLBENCH_CALL(form, reducing, MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block);
    case CollectiveId::broadcast:
      return COLLBENCH_CALL(form, broadcasting, MPI_Bcast, MPI_Ibcast);
    case CollectiveId::reduce:
      return COLLBENCH_CALL(form, reducing_to_root, MPI_Reduce, MPI_Ireduce);
    case CollectiveId::alltoall:
      return COLLBENCH_CALL(form, moving, MPI_Alltoall, MPI_Ialltoall);
    case CollectiveId::gather:
      return COLLBENCH_CALL(form, gathering, MPI_Gather, MPI_Igather);
    case CollectiveId::scatter:
      return COLLBENCH_CALL(form, scattering, MPI_Scatter, MPI_Iscatter);
    default:
      break;
  }
}

void MpiCalls::issue_uneven(const Call& call, const CallForm& form) const {
  const Operation& operation = call.operation;
  const void* const send = call.in_place ? MPI_IN_PLACE : storage_.at(call.send);
  void* const receive = storage_.at(call.receive);
  MPI_Datatype type = MpiTypes::type(operation.dtype);
  const auto shards = [&](auto count) -> const auto& {
    constexpr std::size_t kTable = std::is_same_v<decltype(count), int> ? 0 : 1;
    return std::get<kTable>(shards_.at(&call));
  };

  const auto gathering = [&](auto function, auto count, auto... last) {
    return function(send, count, type, receive, shards(count).counts.data(),
                    shards(count).starts.data(), type, comm_, last...);
  };
  const auto reducing = [&](auto function, auto count, auto... last) {
    return function(send, receive, shards(count).counts.data(), type,
                    types_.op(operation.dtype, operation.reduction), comm_, last...);
  };
  const auto exchanging = [&](auto function, auto count, auto... last) {
    const auto* const counts = shards(count).counts.data();
    const auto* const starts = shards(count).starts.data();
    const int ranks = call.member.ranks;
    return function(send, counts, starts, type, receive, counts + ranks, starts + ranks, type,
                    comm_, last...);
  };
  if (operation.collective == CollectiveId::alltoallv) {
    return COLLBENCH_CALL(form, exchanging, MPI_Alltoallv, MPI_Ialltoallv);
  }
  if (describe(operation.collective).reduces) {
    return COLLBENCH_CALL(form, reducing, MPI_Reduce_scatter, MPI_Ireduce_scatter);
  }
  COLLBENCH_CALL(form, gathering, MPI_Allgatherv, MPI_Iallgatherv);
}

void MpiCalls::send_or_receive(const Call& call, const CallForm& form, int tag) const {
  const CollectiveId collective = call.operation.collective;
  const bool is_ring = collective == CollectiveId::sendrecv;
  const void* const send = storage_.at(call.send);
  void* const receive = storage_.at(call.receive);
  MPI_Datatype type = MpiTypes::type(call.operation.dtype);
  const int to = is_ring                            ? call.member.next()
                 : collective == CollectiveId::send ? call.operation.root
                                                    : MPI_PROC_NULL;
  const int from = is_ring                            ? call.member.previous()
                   : collective == CollectiveId::recv ? call.operation.root
                                                      : MPI_PROC_NULL;
  tag = is_ring ? tag : kPointToPointTag;
  MPI_Request* request = form.request;
  const auto both = [&](auto function, auto count) {
    return function(send, count, type, to, tag, receive, count, type, from, tag, comm_,
                    MPI_STATUS_IGNORE);
  };
  const auto receiving = [&](auto function, auto count) {
    return from == MPI_PROC_NULL ? MPI_SUCCESS
                                 : function(receive, count, type, from, tag, comm_, request++);
  };
  const auto sending = [&](auto function, auto count) {
    return to == MPI_PROC_NULL ? MPI_SUCCESS : function(send, count, type, to, tag, comm_, request);
  };
  switch (form.mode) {
    case CallMode::blocking:
      return COLLBENCH_ANY_COUNT(form, both, MPI_Sendrecv);
    case CallMode::nonblocking:
      COLLBENCH_ANY_COUNT(form, receiving, MPI_Irecv);
      return COLLBENCH_ANY_COUNT(form, sending, MPI_Isend);
    case CallMode::persistent:
      COLLBENCH_ANY_COUNT(form, receiving, MPI_Recv_init);
      return COLLBENCH_ANY_COUNT(form, sending, MPI_Send_init);
  }
}

}  // namespace collbench
