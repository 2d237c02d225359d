#include "collbench/backends/nccl/platform.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

#include "collbench/base/text.hpp"

namespace collbench {
namespace {

constexpr const char* kNcclFile = "libnccl.so.2";

bool is_there(const std::filesystem::path& file) {
  std::error_code unreadable;
  return std::filesystem::exists(file, unreadable);
}

}  // namespace

const char* gpu_backend_name() {
  return "nccl";
}

// The user's choice, else the one that the build found, else the system's. The loader's own order
// would put a conda environment's before LD_LIBRARY_PATH.
std::vector<std::string> nccl_library_files() {
  if (dlopen(kNcclFile, RTLD_LAZY | RTLD_NOLOAD) != nullptr) {
    return {kNcclFile};
  }
  const char* const folders = std::getenv("LD_LIBRARY_PATH");
  for (const std::filesystem::path folder : split(folders == nullptr ? "" : folders, ':')) {
    if (!folder.empty() && is_there(folder / kNcclFile)) {
      return {folder / kNcclFile};
    }
  }
  return {is_there(COLLBENCH_NCCL_LIBRARY) ? COLLBENCH_NCCL_LIBRARY : kNcclFile};
}

// The toolkit's own major version first. The other has the same interface, and is all that
// PyTorch's wheels may have brought.
std::vector<std::string> cublas_library_files() {
  constexpr bool kIsCuda12 = CUDART_VERSION < 13000;
  return {kIsCuda12 ? "libcublas.so.12" : "libcublas.so.13",
#ifdef COLLBENCH_CUBLAS_LIBRARY
          COLLBENCH_CUBLAS_LIBRARY,
#endif
          kIsCuda12 ? "libcublas.so.13" : "libcublas.so.12"};
}

}  // namespace collbench
