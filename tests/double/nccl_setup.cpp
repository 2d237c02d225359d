// NCCL's functions for errors, communicators and registered memory.

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>

#include "communicator.hpp"
#include "device.hpp"
#include "transport.hpp"

using namespace gpu_double;

namespace {

struct Id {
  int serial;
  int host;
};

void* add_registration(ncclComm_t comm, void* address, std::size_t bytes) {
  backing(address, bytes);
  ++allocation_at(address).registrations;
  return &comm->registered.emplace_back(static_cast<std::byte*>(address), bytes);
}

ncclResult_t remove_registration(ncclComm_t comm, const void* handle) {
  require(comm->in_use.use_count() == 1, "a buffer was deregistered before its graphs or its work");
  const auto found =
      std::ranges::find_if(comm->registered, [&](auto& each) { return &each == handle; });
  require(found != comm->registered.end(), "a handle is not this communicator's");
  --allocation_at(found->data()).registrations;
  comm->registered.erase(found);
  return ncclSuccess;
}

// Like NCCL, it leaves alone what the environment has.
void read_configuration() {
  std::ifstream file{std::string(variable("NCCL_CONF_FILE", ""))};
  for (std::string name, value; std::getline(std::getline(file, name, '='), value);) {
    setenv(name.c_str(), value.c_str(), 0);
  }
}

}  // namespace

void gpu_double::use_buffer(ncclComm_t comm, const void* address, std::size_t bytes,
                            cudaStream_t stream) {
  if (bytes == 0) {
    return;
  }
  const auto* const start = static_cast<const std::byte*>(address);
  const auto covers = [&](std::span<std::byte> buffer) {
    return buffer.data() <= start && start + bytes <= buffer.data() + buffer.size();
  };
  Allocation& allocation = allocation_at(address);
  require(allocation.registrations == 0 || std::ranges::any_of(comm->registered, covers),
          "a registered buffer is not registered with the communicator that uses it");
  // NCCL lets go of these at some later launch, and for certain only with the communicator.
  if (stream->capture && comm->ranks > 1 && variable("NCCL_GRAPH_REGISTER", "1") != "0" &&
      comm->registered_for_graphs.insert(&allocation).second) {
    ++allocation.graph_registrations;
    trace("a buffer was registered for a graph");
  }
}

ncclResult_t ncclGetVersion(int* version) {
  *version = nccl_version();
  return ncclSuccess;
}

const char* ncclGetErrorString(ncclResult_t result) {
  if (result == ncclUnhandledCudaError) {
    return "unhandled cuda error";
  }
  return result == ncclRemoteError ? "remote process exited or there was a network error"
                                   : "invalid usage";
}

const char* ncclGetLastError(ncclComm_t /*comm*/) {
  return "";
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  static int made = 0;
  const Id own{++made, world_rank()};
  *id = {};
  std::memcpy(id->internal, &own, sizeof own);
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int ranks, ncclUniqueId id, int rank) {
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  return ncclCommInitRankConfig(comm, ranks, id, rank, &config);
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* comm, int ranks, ncclUniqueId id, int rank,
                                    ncclConfig_t* config) {
  require(config->magic == 0xcafebeef && config->minCTAs == config->maxCTAs,
          "a config is not initialised, or has only one of its bounds on the CTAs");
  static std::set<std::pair<int, int>> used_ids;
  Id given{};
  std::memcpy(&given, id.internal, sizeof given);
  require(given.serial != 0 && used_ids.emplace(given.serial, given.host).second,
          "an id is unset or reused");
  require(ranks == 1 || device().barrier_since_broadcast,
          "with no barrier after the id's broadcast, its root can leave it unfinished");
  read_configuration();
  trace("ncclCommInitRank");
  if (fault_strikes("hang-init")) {
    std::this_thread::sleep_for(std::chrono::hours(1));
  }
  MPI_Comm mpi = rendezvous(given.host, given.serial, rank, ranks);

  const char* const host = std::getenv("NCCL_HOSTID");
  const int gpu = visible_gpus().at(static_cast<std::size_t>(*current_device().current));
  const auto places = of_each_rank(
      mpi, std::hash<std::string>()((host == nullptr ? "" : host) + std::to_string(gpu)));
  if (std::set(places.begin(), places.end()).size() != places.size()) {
    return ncclInvalidUsage;  // Two ranks on one GPU.
  }
  require_agreement(mpi,
                    std::hash<std::string>()(std::to_string(config->maxCTAs)
                                                 .append(variable("NCCL_ALGO", ""))
                                                 .append(variable("NCCL_PROTO", ""))),
                    "the ranks of a communicator differ in its settings");
  // NCCL reads its variables once.
  static const bool order_is_set = !variable("NCCL_LAUNCH_ORDER_IMPLICIT", "").empty();
  *comm = new ncclComm{.mpi = mpi,
                       .rank = rank,
                       .ranks = ranks,
                       .tuning = {ranks, rank, config->maxCTAs},
                       .knows_launch_order = order_is_set};
  ++device().communicators;
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  require(comm->in_use.use_count() == 1, "a communicator died before its graphs or its work");
  require(comm->registered.empty(), "a communicator died before its registrations");
  for (Allocation* const allocation : comm->registered_for_graphs) {
    --allocation->graph_registrations;
  }
  device().connected_peers -= comm->peers.size();
  // NCCL documents this call as collective, so ranks that differ in their order hang here.
  const int rank = comm->rank;
  of_each_rank(comm->mpi, rank);
  PMPI_Comm_free(&comm->mpi);
  --device().communicators;
  delete comm;
  return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* error) {
  *error = comm->async_error;
  return ncclSuccess;
}

extern "C" ncclResult_t ncclMemAlloc(void** address, std::size_t bytes) {
  if (cudaMalloc(address, bytes) != cudaSuccess) {
    return ncclUnhandledCudaError;
  }
  trace("ncclMemAlloc");
  allocation_at(*address).from_nccl = true;
  return ncclSuccess;
}

extern "C" ncclResult_t ncclMemFree(void* address) {
  require(std::exchange(allocation_at(address).from_nccl, false),
          "ncclMemFree of cudaMalloc's memory");
  cudaFree(address);
  return ncclSuccess;
}

extern "C" ncclResult_t ncclCommRegister(ncclComm_t comm, void* address, std::size_t bytes,
                                         void** handle) {
  trace("ncclCommRegister");
  *handle = add_registration(comm, address, bytes);
  return ncclSuccess;
}

extern "C" ncclResult_t ncclCommDeregister(ncclComm_t comm, void* handle) {
  return remove_registration(comm, handle);
}

#if NCCL_VERSION_CODE < NCCL_VERSION(2, 27, 0)
using ncclWindow_t = struct ncclWindow*;
#define NCCL_WIN_COLL_SYMMETRIC 0x01
#endif

extern "C" ncclResult_t ncclCommWindowRegister(ncclComm_t comm, void* address, std::size_t bytes,
                                               ncclWindow_t* window, int flags) {
  require(flags == NCCL_WIN_COLL_SYMMETRIC, "a window is not symmetric");
  require(allocation_at(address).from_nccl, "a window's memory is not from ncclMemAlloc");
  require_agreement(comm->mpi, bytes, "a symmetric window differs in size between ranks");
  if (setting("DOUBLE_WINDOWS", 1) == 0 && nccl_version() >= NCCL_VERSION(2, 29, 2)) {
    *window = nullptr;
    return ncclSuccess;
  }
  trace("ncclCommWindowRegister");
  allocation_at(address).is_window = true;
  comm->window_bytes_ever += bytes;
  require(nccl_version() >= NCCL_VERSION(2, 28, 0) || comm->window_bytes_ever <= gpu_memory_bytes(),
          "NCCL 2.27 ran out of symmetric addresses");
  *window = static_cast<ncclWindow_t>(add_registration(comm, address, bytes));
  return ncclSuccess;
}

extern "C" ncclResult_t ncclCommWindowDeregister(ncclComm_t comm, ncclWindow_t window) {
  return remove_registration(comm, window);
}
