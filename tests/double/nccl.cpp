// NCCL's functions.

#include <nccl.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <string>

#include "device.hpp"
#include "scenario.hpp"
#include "transport.hpp"

using namespace gpu_double;

// NOLINTNEXTLINE(readability-identifier-naming): NCCL's handle points to this.
struct ncclComm {
  MPI_Comm mpi = MPI_COMM_NULL;
  int rank = 0;
  int ranks = 0;
  ncclResult_t async_error = ncclSuccess;
  bool connected = false;
  // Work that is queued or captured holds a copy.
  std::shared_ptr<int> in_use = std::make_shared<int>();
};

namespace {

struct Call {
  bool reduces;
  const void* send;
  void* receive;
  std::size_t count;
  ncclDataType_t type;
  ncclComm_t comm;
  cudaStream_t stream;

  std::size_t send_bytes() const { return count * element_bytes(type); }
  std::size_t receive_bytes() const {
    return send_bytes() * (reduces ? 1 : static_cast<std::size_t>(comm->ranks));
  }
};

struct Group {
  int depth = 0;
  std::vector<Call> calls;
};

Group& group() {
  static Group instance;
  return instance;
}

template <typename Value>
std::vector<Value> of_each_rank(MPI_Comm comm, const Value& own) {
  const Bytes bytes = exchange(comm, &own, sizeof own);
  std::vector<Value> values(bytes.size() / sizeof own);
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

template <typename Value>
void require_agreement(MPI_Comm comm, const Value& own, const char* what) {
  for (const Value& other : of_each_rank(comm, own)) {
    require(std::memcmp(&own, &other, sizeof own) == 0, what);
  }
}

void run(const Call& call) {
  const bool fails = fault_strikes("async-error");
  if (fails || fault_strikes("hang")) {
    call.comm->async_error = fails ? ncclRemoteError : ncclSuccess;
    device().stalled = true;
    return;
  }
  require_agreement(call.comm->mpi, std::array<std::size_t, 3>{call.reduces, call.count, call.type},
                    "ranks differ in a collective, its count or its type");
  Bytes result = exchange(call.comm->mpi, backing(call.send, call.send_bytes()), call.send_bytes());
  if (call.reduces) {
    result = sum_blocks(result, call.count, call.type);
  }
  if (fault_strikes("flip")) {
    result[result.size() - element_bytes(call.type)] ^= std::byte{1};
  }
  std::memcpy(backing(call.receive, result.size()), result.data(), result.size());
  device().clock_us += 1;
}

void require_in_place_or_apart(const Call& call) {
  const auto send = reinterpret_cast<std::uintptr_t>(call.send);
  const auto receive = reinterpret_cast<std::uintptr_t>(call.receive);
  const std::size_t offset =
      call.reduces ? 0 : call.send_bytes() * static_cast<std::size_t>(call.comm->rank);
  require(send == receive + offset || send + call.send_bytes() <= receive ||
              receive + call.receive_bytes() <= send,
          "buffers overlap, but not in the way that NCCL defines as in place");
}

ncclResult_t submit(const Call& call) {
  ncclGroupStart();
  if (call.count > 0) {
    require_in_place_or_apart(call);
    group().calls.push_back(call);
  }
  return ncclGroupEnd();
}

}  // namespace

ncclResult_t ncclGetVersion(int* version) {
  *version = nccl_version();
  return ncclSuccess;
}

const char* ncclGetErrorString(ncclResult_t result) {
  return result == ncclRemoteError ? "remote process exited or there was a network error"
                                   : "invalid usage";
}

const char* ncclGetLastError(ncclComm_t /*comm*/) {
  return "";
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  static int made = 0;
  *id = {};
  std::snprintf(id->internal, sizeof id->internal, "%d from rank %d", ++made, world_rank());
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int ranks, ncclUniqueId id, int rank) {
  static std::set<std::string> used_ids;
  require(id.internal[0] != 0 && used_ids.insert(id.internal).second, "an id is unset or reused");
  require_agreement(MPI_COMM_WORLD, id, "ranks passed different ids");

  const char* const host = std::getenv("NCCL_HOSTID");
  const int gpu = visible_gpus().at(static_cast<std::size_t>(*current_device().current));
  const auto places =
      of_each_rank(MPI_COMM_WORLD,
                   std::hash<std::string>()((host == nullptr ? "" : host) + std::to_string(gpu)));
  require(rank == world_rank() && static_cast<std::size_t>(ranks) == places.size(),
          "a communicator's rank or size is not MPI's");
  if (std::set(places.begin(), places.end()).size() != places.size()) {
    return ncclInvalidUsage;  // Two ranks on one GPU.
  }
  *comm = new ncclComm{.rank = rank, .ranks = ranks};
  ++device().other_handles;
  PMPI_Comm_dup(MPI_COMM_WORLD, &(*comm)->mpi);
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  require(comm->in_use.use_count() == 1, "a communicator died before its graphs or its work");
  PMPI_Comm_free(&comm->mpi);
  --device().other_handles;
  delete comm;
  return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* error) {
  *error = comm->async_error;
  return ncclSuccess;
}

ncclResult_t ncclGroupStart() {
  ++group().depth;
  return ncclSuccess;
}

// Only now does any of the group's work reach a stream.
ncclResult_t ncclGroupEnd() {
  if (group().depth == 0) {
    return ncclInvalidUsage;
  }
  if (--group().depth > 0) {
    return ncclSuccess;
  }
  for (const Call& call : std::exchange(group().calls, {})) {
    require(call.comm->connected || !call.stream->capture, "a capture came before any warm-up");
    call.comm->connected = true;
    enqueue(call.stream, [call, held = call.comm->in_use] { run(call); });
  }
  return ncclSuccess;
}

ncclResult_t ncclAllGather(const void* send, void* receive, std::size_t count, ncclDataType_t type,
                           ncclComm_t comm, cudaStream_t stream) {
  return submit({false, send, receive, count, type, comm, stream});
}

ncclResult_t ncclAllReduce(const void* send, void* receive, std::size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  require(op == ncclSum, "the double does not know this reduction");
  return submit({true, send, receive, count, type, comm, stream});
}
