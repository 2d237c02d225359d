#pragma once

#include <nccl.h>

#include <cstddef>
#include <string>
#include <string_view>

#include "collbench/base/errors.hpp"

namespace collbench {

// Among much else, NCCL answers so if NCCL_ALGO and NCCL_PROTO leave it no way to run a call. It
// then drops the call, and the communicator stays usable.
struct InvalidUsage : LibraryError {
  using LibraryError::LibraryError;
};

// NCCL, loaded at run time so that the programs also start where it is not installed.
struct NcclLibrary {
  decltype(&ncclGetVersion) get_version;
  decltype(&ncclGetErrorString) get_error_string;
  decltype(&ncclGetLastError) get_last_error;
  decltype(&ncclGetUniqueId) get_unique_id;
  decltype(&ncclCommInitRank) comm_init_rank;
  decltype(&ncclCommInitRankConfig) comm_init_rank_config;
  decltype(&ncclCommDestroy) comm_destroy;
  decltype(&ncclCommGetAsyncError) comm_get_async_error;
  decltype(&ncclGroupStart) group_start;
  decltype(&ncclGroupEnd) group_end;
  decltype(&ncclAllGather) all_gather;
  decltype(&ncclAllReduce) all_reduce;
  decltype(&ncclReduceScatter) reduce_scatter;
  decltype(&ncclBroadcast) broadcast;
  decltype(&ncclReduce) reduce;
  decltype(&ncclSend) send;
  decltype(&ncclRecv) recv;

  // Null if the loaded version lacks them. Spelled out, since the build's header may lack them too.
  struct Window;
  ncclResult_t (*mem_alloc)(void** memory, std::size_t bytes);
  ncclResult_t (*mem_free)(void* memory);
  ncclResult_t (*comm_register)(ncclComm_t, void* memory, std::size_t bytes, void** handle);
  ncclResult_t (*comm_deregister)(ncclComm_t, void* handle);
  ncclResult_t (*window_register)(ncclComm_t, void* memory, std::size_t bytes, Window**, int flags);
  ncclResult_t (*window_deregister)(ncclComm_t, Window*);
  decltype(&ncclAllGather) all_to_all;
  decltype(&ncclBroadcast) gather;
  decltype(&ncclBroadcast) scatter;

  int version_code;

  bool is_before(int minor, int patch = 0) const {
    return version_code < NCCL_VERSION(2, minor, patch);
  }

  // The first releases of 2.27 take a plugin's path, or STATIC_PLUGIN, for a part of a file's name.
  bool loads_any_plugin() const { return is_before(27) || !is_before(27, 5); }

  // Such as "2.28.9".
  std::string version() const;
  std::string file() const;

  // Throws LibraryError with NCCL's own account of what went wrong.
  void check(ncclResult_t code, std::string_view call) const;
};

// Needs no GPU. Throws InputError if NCCL is missing or too old.
NcclLibrary load_nccl();

}  // namespace collbench
