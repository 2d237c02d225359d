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

}  // namespace collbench
