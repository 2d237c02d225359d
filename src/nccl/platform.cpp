#include "collbench/nccl/platform.hpp"

namespace collbench {

const char* gpu_backend_name() {
  return "nccl";
}

// The bare name goes first, so that LD_LIBRARY_PATH picks the version.
std::vector<const char*> nccl_library_files() {
#ifdef COLLBENCH_NCCL_LIBRARY
  return {"libnccl.so.2", COLLBENCH_NCCL_LIBRARY};
#else
  return {"libnccl.so.2"};
#endif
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
