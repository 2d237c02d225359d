#pragma once

#include <nccl.h>

#include <string>
#include <string_view>

namespace collbench {

// NCCL, loaded at run time so that the programs also start where it is not installed.
struct NcclLibrary {
  decltype(&ncclGetVersion) get_version;
  decltype(&ncclGetErrorString) get_error_string;
  decltype(&ncclGetLastError) get_last_error;
  decltype(&ncclGetUniqueId) get_unique_id;
  decltype(&ncclCommInitRank) comm_init_rank;
  decltype(&ncclCommDestroy) comm_destroy;
  decltype(&ncclCommGetAsyncError) comm_get_async_error;
  decltype(&ncclGroupStart) group_start;
  decltype(&ncclGroupEnd) group_end;
  decltype(&ncclAllGather) all_gather;
  decltype(&ncclAllReduce) all_reduce;
  int version_code;

  // Such as "2.28.9".
  std::string version() const;

  // Throws LibraryError with NCCL's own account of what went wrong.
  void check(ncclResult_t code, std::string_view call) const;
};

// Needs no GPU. Throws InputError if NCCL is missing or too old.
NcclLibrary load_nccl();

}  // namespace collbench
