#pragma once

// What the double pretends to be, from the environment:
//
//   DOUBLE_GPUS   the GPUs that each rank sees, such as `0,1;0,1`. Ranks past the end of the list
//                 get its last entry. Eight GPUs by default.
//   DOUBLE_ORDER  `awaited` (default) runs only the work that is waited for. `side-first` runs
//                 every other stream before the one that is waited for.
//   DOUBLE_FAULT  `KIND:RANK:N` makes the Nth chance of that kind, counted from 1, go wrong on that
//                 rank. Kinds: `alloc` (cudaMalloc), `flip`, `async-error` and `hang`
//                 (collectives), and `hang-init` (ncclCommInitRank).
//   DOUBLE_NCCL_VERSION  the code that ncclGetVersion returns (22809), whatever the header.
//   DOUBLE_DRIVER the code that cudaDriverGetVersion returns (13000).
//   DOUBLE_CUBLAS a file to load in place of the double's cuBLAS.
//   DOUBLE_ARCH   90 (default) for sm_90.
//   DOUBLE_MEMORY_MIB  of each GPU (2048). Each communicator takes a 256th of it.
//   DOUBLE_TAKEN_MIB  of that, by another process (0).
//   DOUBLE_PEER_MIB   of that, by a communicator's first exchange with each peer (0).
//   DOUBLE_START_ERROR   `RANK:CODE` makes CUDA's start-up return that code on that rank.
//   DOUBLE_COMPUTE_MODE  a cudaComputeMode (0). Any other makes cudaSetDevice fail on rank 1.
//   DOUBLE_SKEW_US    how long the first collective after a barrier of MPI waits for a late rank.
//   DOUBLE_ORDERING_US   what NCCL_LAUNCH_ORDER_IMPLICIT adds to a launch outside a graph (0).
//   DOUBLE_WINDOWS    0 if the GPUs do not support symmetric windows, which shows from NCCL 2.29.2.
//   DOUBLE_NODES      the nodes that NCCL counts, and tells its plugins of (1).
//   DOUBLE_FASTEST    such as `4096:tree/ll,65536:ring/simple/4`. Up to each size, that algorithm,
//                     protocol and perhaps number of channels takes half the time of the others.
//   DOUBLE_CORRUPT    a list of the same form, of what gives wrong data.
//   DOUBLE_TRACE      1 makes rank 0 tell of events that no result shows, on standard error.
//
// It also obeys NCCL_CONF_FILE, NCCL_GRAPH_REGISTER=0, NCCL_ALGO, NCCL_PROTO, NCCL_MAX_CTAS,
// NCCL_TUNER_PLUGIN and NCCL_PROFILER_PLUGIN.

#include <string>
#include <string_view>
#include <vector>

namespace gpu_double {

std::string_view variable(const char* name, std::string_view fallback);
int setting(const char* name, int fallback = 0);

int world_rank();
int start_error();
std::vector<int> visible_gpus();
bool side_streams_first();
int nccl_version();
int driver_version();
int gpu_architecture();
std::size_t gpu_memory_bytes();
std::size_t taken_memory_bytes();

// Counts a chance, and says whether the fault strikes now.
bool fault_strikes(std::string_view kind);

void trace(const std::string& event);

// Ends the job with status 3. For what real CUDA or NCCL would hang on, or silently get wrong.
[[noreturn]] void violation(const std::string& what);

inline void require(bool condition, const char* what) {
  if (!condition) {
    violation(what);
  }
}

}  // namespace gpu_double
