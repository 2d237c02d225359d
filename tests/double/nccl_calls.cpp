// NCCL's groups, collectives, sends and receives.

#include <algorithm>
#include <array>
#include <chrono>
#include <thread>
#include <utility>

#include "arithmetic.hpp"
#include "clock.hpp"
#include "communicator.hpp"
#include "device.hpp"
#include "nccl_faults.hpp"

using namespace gpu_double;

namespace {

// How many blocks of `count` elements a rank gives, or gets.
enum class Side { one, each, one_at_root, each_at_root };

struct Call {
  Side gives;
  Side gets;
  const void* send;
  void* receive;
  std::size_t count;
  ncclDataType_t type;
  std::optional<ncclRedOp_t> op;
  int root;
  ncclComm_t comm;
  cudaStream_t stream;
  double microseconds = 1;
  bool is_corrupted = false;

  // Nothing if NCCL runs it as sends and receives.
  std::optional<Function> function() const {
    using enum Side;
    return gives == one_at_root && gets == one   ? std::optional(Function::broadcast)
           : gives == one && gets == one_at_root ? std::optional(Function::reduce)
           : gives == one && gets == each        ? std::optional(Function::allgather)
           : gives == each && gets == one        ? std::optional(Function::reducescatter)
           : gives == one && gets == one         ? std::optional(Function::allreduce)
                                                 : std::nullopt;
  }
  std::size_t block() const { return count * element_bytes(type); }
  std::size_t bytes_at_root(Side side) const {
    return block() * (side == Side::each || side == Side::each_at_root
                          ? static_cast<std::size_t>(comm->ranks)
                          : 1);
  }
  std::size_t bytes(Side side) const {
    return side >= Side::one_at_root && comm->rank != root ? 0 : bytes_at_root(side);
  }
  // NCCL turns an all-to-all, a gather and a scatter into sends and receives.
  bool exchanges_with(int peer) const {
    const bool is_rooted = gives == Side::each_at_root || gets == Side::each_at_root;
    return is_rooted ? comm->rank == root || peer == root
                     : gives == Side::each && gets == Side::each;
  }
};

struct Group {
  int depth = 0;
  std::vector<Call> calls;
  std::vector<Transfer> transfers;
  std::size_t transfers_timed = 0;
  double transfer_us = 0;
};

Group& group() {
  static Group instance;
  return instance;
}

bool stalls(ncclComm_t comm) {
  const bool fails = fault_strikes("async-error");
  if (fails || fault_strikes("hang")) {
    comm->async_error = fails ? ncclRemoteError : ncclSuccess;
    device().stalled = true;
  }
  return device().stalled;
}

// From all that the ranks gave, in rank order.
Bytes output_of(const Call& call, const Bytes& given) {
  const std::size_t each = call.bytes_at_root(call.gives);
  const std::size_t own_block =
      each > call.block() ? call.block() * static_cast<std::size_t>(call.comm->rank) : 0;
  Bytes blocks;
  for (int rank = 0; rank < call.comm->ranks; ++rank) {
    if (call.gives < Side::one_at_root || rank == call.root) {
      const std::byte* const start =
          given.data() + each * static_cast<std::size_t>(rank) + own_block;
      blocks.insert(blocks.end(), start, start + call.block());
    }
  }
  return call.op ? reduce_blocks(blocks, call.comm->ranks, call.type, *call.op) : blocks;
}

void run(const Call& call) {
  if (stalls(call.comm)) {
    return;
  }
  const auto number = [](auto value) { return static_cast<std::size_t>(value); };
  require_agreement(call.comm->mpi,
                    std::array{number(call.gives), number(call.gets), call.count, number(call.type),
                               number(call.op.value_or(ncclNumOps)), number(call.root)},
                    "ranks differ in a collective, or its count, type, reduction or root");
  Bytes own(call.bytes_at_root(call.gives));
  if (call.bytes(call.gives) > 0) {
    std::memcpy(own.data(), backing(call.send, own.size()), own.size());
  }
  const Bytes given = exchange(call.comm->mpi, own.data(), own.size());
  if (call.bytes(call.gets) > 0) {
    Bytes result = output_of(call, given);
    if (fault_strikes("flip") || call.is_corrupted ||
        (call.gives == Side::each && call.gets == Side::each && call.send == call.receive)) {
      result[result.size() - element_bytes(call.type)] ^= std::byte{1};
    }
    std::memcpy(backing(call.receive, result.size()), result.data(), result.size());
  }
  device().clock_us += call.microseconds + std::exchange(device().skew_us, 0);
}

// All at once, so a send without its receive in the same group hangs, as it does in NCCL. A buffer
// that is both sent to a peer and received into ends up wrong.
void run(const std::vector<Transfer>& transfers, double microseconds) {
  if (stalls(transfers.front().comm)) {
    return;
  }
  std::vector<Bytes> copies;
  std::vector<MPI_Request> requests;
  std::set<void*> sent_away;
  for (const Transfer& each : transfers) {
    const std::byte* const memory = backing(each.buffer, each.bytes);
    Bytes& copy = copies.emplace_back(memory, memory + each.bytes);
    if (each.sends && each.peer != each.comm->rank) {
      sent_away.insert(each.buffer);
    }
    const auto count = static_cast<int>(each.bytes);
    MPI_Request* const request = &requests.emplace_back();
    each.sends ? PMPI_Isend(copy.data(), count, MPI_BYTE, each.peer, 0, each.comm->mpi, request)
               : PMPI_Irecv(copy.data(), count, MPI_BYTE, each.peer, 0, each.comm->mpi, request);
  }
  std::vector<MPI_Status> statuses(requests.size());
  complete(requests, statuses.data());
  for (std::size_t number = 0; number < transfers.size(); ++number) {
    if (const Transfer& each = transfers[number]; !each.sends) {
      int received = 0;
      PMPI_Get_count(&statuses[number], MPI_BYTE, &received);
      require(static_cast<std::size_t>(received) == each.bytes,
              "a send and its receive differ in size");
      copies[number].front() ^= std::byte{sent_away.contains(each.buffer)};
      std::memcpy(backing(each.buffer, each.bytes), copies[number].data(), each.bytes);
    }
  }
  device().clock_us += microseconds + std::exchange(device().skew_us, 0);
}

void require_in_place_or_apart(const Call& call) {
  const auto send = reinterpret_cast<std::uintptr_t>(call.send);
  const auto receive = reinterpret_cast<std::uintptr_t>(call.receive);
  const std::size_t given = call.bytes(call.gives);
  const std::size_t got = call.bytes(call.gets);
  const std::size_t offset = call.block() * static_cast<std::size_t>(call.comm->rank);
  require(given == 0 || got == 0 || send + given <= receive || receive + got <= send ||
              send + (given > got ? offset : 0) == receive + (got > given ? offset : 0),
          "buffers overlap, but not in the way that NCCL defines as in place");
}

bool is_invalid(ncclDataType_t type, std::optional<ncclRedOp_t> op, int peer, ncclComm_t comm) {
  const bool is_float8 = static_cast<int>(type) >= kFloat8E4M3;
  return peer < 0 || peer >= comm->ranks ||
         (is_float8 &&
          (nccl_version() < NCCL_VERSION(2, 24, 0) ||
           ((op || nccl_version() < NCCL_VERSION(2, 28, 3)) && gpu_architecture() < 90) ||
           (op == ncclAvg && comm->ranks == 1)));
}

ncclResult_t submit(const Call& call) {
  if (is_invalid(call.type, call.op, call.root, call.comm)) {
    return ncclInvalidArgument;
  }
  if (call.count == 0 && fails_on_empty_call(call.comm, call.op)) {
    return ncclUnhandledCudaError;
  }
  // NCCL_CHECK_POINTERS=1 looks at the pointers of an empty call too.
  backing(call.send, 1);
  backing(call.receive, 1);
  ncclGroupStart();
  if (call.count > 0) {
    require_in_place_or_apart(call);
    use_buffer(call.comm, call.send, call.bytes(call.gives), call.stream);
    use_buffer(call.comm, call.receive, call.bytes(call.gets), call.stream);
    if (call.function() == Function::allreduce) {
      bind_multicast(call.send, call.receive, call.stream);
    }
    for (int peer = 0; peer < call.comm->ranks; ++peer) {
      if (call.exchanges_with(peer)) {
        connect_peer(call.comm, peer);
      }
    }
    group().calls.push_back(call);
  }
  return ncclGroupEnd();
}

ncclResult_t submit(const Transfer& transfer, ncclDataType_t type) {
  if (is_invalid(type, std::nullopt, transfer.peer, transfer.comm)) {
    return ncclInvalidArgument;
  }
  require(group().depth > 0, "a send or receive outside a group blocks until it is matched");
  require(transfer.bytes > 0, "an empty send or receive only costs time");
  use_buffer(transfer.comm, transfer.buffer, transfer.bytes, transfer.stream);
  connect_peer(transfer.comm, transfer.peer);
  group().transfers.push_back(transfer);
  return ncclSuccess;
}

// Returns whether any can run the call.
bool pick_algorithm(Call& call) {
  const auto function = call.function();
  const std::size_t bytes = std::max(call.bytes_at_root(call.gives), call.bytes_at_root(call.gets));
  const auto pick = function ? call.comm->tuning.pick(*function, bytes) : std::nullopt;
  if (pick) {
    call.comm->tuning.tell_profiler(*function, call.count, call.type, *pick);
    call.microseconds = microseconds_of(*pick, bytes);
    call.is_corrupted = corrupts(*pick, bytes);
  }
  return pick || !function;
}

void enqueue_on(ncclComm_t comm, cudaStream_t stream, const Work& work) {
  require(comm->connected || !stream->capture, "a capture came before any warm-up");
  comm->connected = true;
  // From then on, NCCL orders each plain launch against the graphs.
  double ordering_us = comm->ever_captured && !stream->capture ? kCopyMicroseconds : 0;
  if (comm->knows_launch_order && !stream->capture) {
    const std::chrono::microseconds on_the_host(setting("DOUBLE_ORDERING_US"));
    std::this_thread::sleep_for(on_the_host);
    ordering_us += static_cast<double>(on_the_host.count());
  }
  comm->ever_captured = comm->ever_captured || stream->capture;
  enqueue(stream,
          [work, ordering_us, held = comm->in_use, order = take_launch_order(comm, stream)] {
            work();
            device().clock_us += ordering_us;
          });
}

}  // namespace

ncclResult_t ncclGroupStart() {
  ++group().depth;
  return ncclSuccess;
}

// Only at the outermost end does any of the group's work reach a stream.
ncclResult_t ncclGroupEnd() {
  if (group().depth == 0) {
    return ncclInvalidUsage;
  }
  // The sends and receives of an inner group count as one collective.
  if (std::exchange(group().transfers_timed, group().transfers.size()) < group().transfers.size()) {
    group().transfer_us += 1;
  }
  if (--group().depth > 0) {
    return ncclSuccess;
  }
  Group ended = std::exchange(group(), {});
  if (!std::ranges::all_of(ended.calls, pick_algorithm)) {
    // NCCL goes by the variables as they are now, and not as the communicator has read them.
    const bool is_forced = !variable("NCCL_ALGO", variable("NCCL_PROTO", "")).empty();
    return is_forced ? ncclInvalidUsage : ncclInternalError;
  }
  for (const Call& call : ended.calls) {
    const bool is_rootless = call.gives < Side::one_at_root && call.gets < Side::one_at_root;
    if (is_rootless && (call.op || call.gives == Side::one)) {
      require_sound_symmetric_kernel(call.send, call.block(), ended.calls.size());
    }
    enqueue_on(call.comm, call.stream, [call] { run(call); });
  }
  if (!ended.transfers.empty()) {
    require_matched_self_sends(ended.transfers);
    const Transfer& first = ended.transfers.front();
    enqueue_on(first.comm, first.stream, [ended] { run(ended.transfers, ended.transfer_us); });
  }
  return ncclSuccess;
}

ncclResult_t ncclAllGather(const void* send, void* receive, std::size_t count, ncclDataType_t type,
                           ncclComm_t comm, cudaStream_t stream) {
  return submit({Side::one, Side::each, send, receive, count, type, {}, 0, comm, stream});
}

ncclResult_t ncclAllReduce(const void* send, void* receive, std::size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  return submit({Side::one, Side::one, send, receive, count, type, op, 0, comm, stream});
}

ncclResult_t ncclReduceScatter(const void* send, void* receive, std::size_t count,
                               ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm,
                               cudaStream_t stream) {
  return submit({Side::each, Side::one, send, receive, count, type, op, 0, comm, stream});
}

ncclResult_t ncclBroadcast(const void* send, void* receive, std::size_t count, ncclDataType_t type,
                           int root, ncclComm_t comm, cudaStream_t stream) {
  return submit({Side::one_at_root, Side::one, send, receive, count, type, {}, root, comm, stream});
}

ncclResult_t ncclReduce(const void* send, void* receive, std::size_t count, ncclDataType_t type,
                        ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream) {
  return submit({Side::one, Side::one_at_root, send, receive, count, type, op, root, comm, stream});
}

extern "C" ncclResult_t ncclAlltoAll(const void* send, void* receive, std::size_t count,
                                     ncclDataType_t type, ncclComm_t comm, cudaStream_t stream) {
  return submit({Side::each, Side::each, send, receive, count, type, {}, 0, comm, stream});
}

extern "C" ncclResult_t ncclGather(const void* send, void* receive, std::size_t count,
                                   ncclDataType_t type, int root, ncclComm_t comm,
                                   cudaStream_t stream) {
  return submit(
      {Side::one, Side::each_at_root, send, receive, count, type, {}, root, comm, stream});
}

extern "C" ncclResult_t ncclScatter(const void* send, void* receive, std::size_t count,
                                    ncclDataType_t type, int root, ncclComm_t comm,
                                    cudaStream_t stream) {
  return submit(
      {Side::each_at_root, Side::one, send, receive, count, type, {}, root, comm, stream});
}

ncclResult_t ncclSend(const void* send, std::size_t count, ncclDataType_t type, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  return submit({true, const_cast<void*>(send), count * element_bytes(type), peer, comm, stream},
                type);
}

ncclResult_t ncclRecv(void* receive, std::size_t count, ncclDataType_t type, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  return submit({false, receive, count * element_bytes(type), peer, comm, stream}, type);
}
