// For builds without the CUDA Toolkit or NCCL's header.

#include "collbench/backends/nccl/backend.hpp"
#include "collbench/base/errors.hpp"

namespace collbench {
namespace {

constexpr const char* kWhy =
    "built without CUDA and NCCL; CMake says what is missing as it configures";

}  // namespace

GpuLibraries describe_gpu_libraries() {
  return {"not built in", "not built in"};
}

std::vector<RankGpus> survey_gpus(const World& world, std::optional<int> wanted) {
  return share_gpu_views(world, {.why_none = kWhy, .wanted = wanted});
}

std::unique_ptr<Backend> make_nccl_backend(const Group& /*group*/, const Timeline& /*timeline*/,
                                           const NcclSettings& /*settings*/) {
  throw InputError(kWhy);
}

}  // namespace collbench
