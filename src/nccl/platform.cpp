#include "collbench/nccl/platform.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "collbench/workload/text.hpp"

namespace collbench {
namespace {

constexpr const char* kNcclFile = "libnccl.so.2";

bool is_there(const std::filesystem::path& file) {
  std::error_code unreadable;
  return std::filesystem::exists(file, unreadable);
}

bool user_chose_nccl() {
  const char* const folders = std::getenv("LD_LIBRARY_PATH");
  const auto has_nccl = [](const std::filesystem::path& folder) {
    return is_there(folder / kNcclFile);
  };
  const bool is_preloaded = dlopen(kNcclFile, RTLD_LAZY | RTLD_NOLOAD) != nullptr;
  return is_preloaded || (folders != nullptr && std::ranges::any_of(split(folders, ':'), has_nccl));
}

}  // namespace

const char* gpu_backend_name() {
  return "nccl";
}

// As if it were linked: the user's choice, else the one that the build found, else the system's.
std::vector<const char*> nccl_library_files() {
  return {user_chose_nccl() || !is_there(COLLBENCH_NCCL_LIBRARY) ? kNcclFile
                                                                 : COLLBENCH_NCCL_LIBRARY};
}

// The toolkit's own major version first. The other has the same interface, and is all that
// PyTorch's wheels may have brought.
std::vector<const char*> cublas_library_files() {
  constexpr bool kIsCuda12 = CUDART_VERSION < 13000;
  return {kIsCuda12 ? "libcublas.so.12" : "libcublas.so.13",
#ifdef COLLBENCH_CUBLAS_LIBRARY
          COLLBENCH_CUBLAS_LIBRARY,
#endif
          kIsCuda12 ? "libcublas.so.13" : "libcublas.so.12"};
}

}  // namespace collbench
