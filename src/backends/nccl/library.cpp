#include "collbench/backends/nccl/library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <type_traits>

#include "collbench/backends/nccl/platform.hpp"
#include "collbench/backends/nccl/shared_library.hpp"
#include "collbench/base/errors.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

constexpr int kOldestVersion = NCCL_VERSION(2, 18, 0);
constexpr std::string_view kFix =
    "add the folder of libnccl.so.2 (2.18 or newer) to LD_LIBRARY_PATH, or use --backend mpi";

#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 28, 3)
static_assert(std::is_same_v<decltype(NcclLibrary::mem_alloc), decltype(&ncclMemAlloc)>);
static_assert(std::is_same_v<decltype(NcclLibrary::mem_free), decltype(&ncclMemFree)>);
static_assert(std::is_same_v<decltype(NcclLibrary::comm_register), decltype(&ncclCommRegister)>);
static_assert(
    std::is_same_v<decltype(NcclLibrary::comm_deregister), decltype(&ncclCommDeregister)>);
static_assert(std::is_same_v<decltype(NcclLibrary::all_to_all), decltype(&ncclAlltoAll)>);
static_assert(std::is_same_v<decltype(NcclLibrary::gather), decltype(&ncclGather)>);
static_assert(std::is_same_v<decltype(NcclLibrary::scatter), decltype(&ncclScatter)>);
#endif

}  // namespace

std::string NcclLibrary::version() const {
  // Before 2.9 the minor version had one digit.
  const int major_unit = version_code < 10'000 ? 1000 : 10'000;
  return fmt::format("{}.{}.{}", version_code / major_unit, version_code % major_unit / 100,
                     version_code % 100);
}

std::string NcclLibrary::file() const {
  Dl_info loaded{};
  return dladdr(reinterpret_cast<void*>(get_version), &loaded) == 0 ? "" : loaded.dli_fname;
}

void NcclLibrary::check(ncclResult_t code, std::string_view call) const {
  if (code == ncclSuccess) {
    return;
  }
  const std::string_view detail = trim(get_last_error(nullptr));
  const std::string message = fmt::format("{} failed: {}{}{}", call, get_error_string(code),
                                          detail.empty() ? "" : "; NCCL's last warning: ", detail);
  code == ncclInvalidUsage ? throw InvalidUsage(message) : throw LibraryError(message);
}

NcclLibrary load_nccl() {
  const SharedLibrary library("NCCL", nccl_library_files(), std::string(kFix));
  NcclLibrary nccl{};
  library.resolve("ncclGetVersion", nccl.get_version);
  if (nccl.get_version(&nccl.version_code) != ncclSuccess || nccl.version_code < kOldestVersion) {
    throw InputError("NCCL {} is too old; {}", nccl.version(), kFix);
  }
  library.resolve("ncclGetErrorString", nccl.get_error_string);
  library.resolve("ncclGetLastError", nccl.get_last_error);
  library.resolve("ncclGetUniqueId", nccl.get_unique_id);
  library.resolve("ncclCommInitRank", nccl.comm_init_rank);
  library.resolve("ncclCommInitRankConfig", nccl.comm_init_rank_config);
  library.resolve("ncclCommDestroy", nccl.comm_destroy);
  library.resolve("ncclCommGetAsyncError", nccl.comm_get_async_error);
  library.resolve("ncclGroupStart", nccl.group_start);
  library.resolve("ncclGroupEnd", nccl.group_end);
  library.resolve("ncclAllGather", nccl.all_gather);
  library.resolve("ncclAllReduce", nccl.all_reduce);
  library.resolve("ncclReduceScatter", nccl.reduce_scatter);
  library.resolve("ncclBroadcast", nccl.broadcast);
  library.resolve("ncclReduce", nccl.reduce);
  library.resolve("ncclSend", nccl.send);
  library.resolve("ncclRecv", nccl.recv);
  if (!nccl.is_before(19)) {
    library.resolve("ncclMemAlloc", nccl.mem_alloc);
    library.resolve("ncclMemFree", nccl.mem_free);
    library.resolve("ncclCommRegister", nccl.comm_register);
    library.resolve("ncclCommDeregister", nccl.comm_deregister);
  }
  if (!nccl.is_before(27)) {
    library.resolve("ncclCommWindowRegister", nccl.window_register);
    library.resolve("ncclCommWindowDeregister", nccl.window_deregister);
  }
  if (!nccl.is_before(28, 3)) {
    library.resolve("ncclAlltoAll", nccl.all_to_all);
    library.resolve("ncclGather", nccl.gather);
    library.resolve("ncclScatter", nccl.scatter);
  }
  return nccl;
}

}  // namespace collbench
