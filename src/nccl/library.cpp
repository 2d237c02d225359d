#include "collbench/nccl/library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <type_traits>

#include "collbench/nccl/platform.hpp"
#include "collbench/workload/errors.hpp"
#include "collbench/workload/text.hpp"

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

// Never closed: NCCL leaves threads and exit handlers behind that need its code.
void* open_library() {
  std::string first_error;
  for (const char* file : nccl_library_files()) {
    if (void* const handle = dlopen(file, RTLD_NOW | RTLD_LOCAL)) {
      return handle;
    }
    first_error = first_error.empty() ? dlerror() : first_error;
  }
  throw InputError(fmt::format("cannot load NCCL ({}); {}", first_error, kFix));
}

template <typename Function>
void resolve(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (function == nullptr) {
    throw InputError(fmt::format("the NCCL library has no {}; {}", name, kFix));
  }
}

}  // namespace

std::string NcclLibrary::version() const {
  // Before 2.9 the minor version had one digit.
  const int major_unit = version_code < 10'000 ? 1000 : 10'000;
  return fmt::format("{}.{}.{}", version_code / major_unit, version_code % major_unit / 100,
                     version_code % 100);
}

void NcclLibrary::check(ncclResult_t code, std::string_view call) const {
  if (code == ncclSuccess) {
    return;
  }
  const std::string_view detail = trim(get_last_error(nullptr));
  throw LibraryError(fmt::format("{} failed: {}{}{}", call, get_error_string(code),
                                 detail.empty() ? "" : "; NCCL's last warning: ", detail));
}

NcclLibrary load_nccl() {
  void* const library = open_library();
  NcclLibrary nccl{};
  resolve(library, "ncclGetVersion", nccl.get_version);
  if (nccl.get_version(&nccl.version_code) != ncclSuccess || nccl.version_code < kOldestVersion) {
    throw InputError(fmt::format("NCCL {} is too old; {}", nccl.version(), kFix));
  }
  resolve(library, "ncclGetErrorString", nccl.get_error_string);
  resolve(library, "ncclGetLastError", nccl.get_last_error);
  resolve(library, "ncclGetUniqueId", nccl.get_unique_id);
  resolve(library, "ncclCommInitRank", nccl.comm_init_rank);
  resolve(library, "ncclCommDestroy", nccl.comm_destroy);
  resolve(library, "ncclCommGetAsyncError", nccl.comm_get_async_error);
  resolve(library, "ncclGroupStart", nccl.group_start);
  resolve(library, "ncclGroupEnd", nccl.group_end);
  resolve(library, "ncclAllGather", nccl.all_gather);
  resolve(library, "ncclAllReduce", nccl.all_reduce);
  resolve(library, "ncclReduceScatter", nccl.reduce_scatter);
  resolve(library, "ncclBroadcast", nccl.broadcast);
  resolve(library, "ncclReduce", nccl.reduce);
  resolve(library, "ncclSend", nccl.send);
  resolve(library, "ncclRecv", nccl.recv);
  if (!nccl.is_before(19)) {
    resolve(library, "ncclMemAlloc", nccl.mem_alloc);
    resolve(library, "ncclMemFree", nccl.mem_free);
    resolve(library, "ncclCommRegister", nccl.comm_register);
    resolve(library, "ncclCommDeregister", nccl.comm_deregister);
  }
  if (!nccl.is_before(27)) {
    resolve(library, "ncclCommWindowRegister", nccl.window_register);
    resolve(library, "ncclCommWindowDeregister", nccl.window_deregister);
  }
  if (!nccl.is_before(28, 3)) {
    resolve(library, "ncclAlltoAll", nccl.all_to_all);
    resolve(library, "ncclGather", nccl.gather);
    resolve(library, "ncclScatter", nccl.scatter);
  }
  return nccl;
}

}  // namespace collbench
