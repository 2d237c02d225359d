#include "collbench/backends/nccl/gpu_survey.hpp"

#include <fmt/format.h>

#include "collbench/backends/nccl/backend.hpp"
#include "collbench/backends/nccl/cuda_handles.hpp"

namespace collbench {
namespace {

std::string fix_for_start_error(cudaError_t code) {
  switch (code) {
    case cudaErrorSystemNotReady:
      return "on a node with NVSwitches this means that the fabric manager is not running; see "
             "systemctl status nvidia-fabricmanager";
    case cudaErrorInsufficientDriver:
      return fmt::format(
          "the driver supports CUDA {}, but this build needs {}.{}; update the driver or build "
          "with an older toolkit",
          cuda_version(cudaDriverGetVersion), CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
    case cudaErrorStubLibrary:
      return "take the toolkit's stubs folder out of LD_LIBRARY_PATH";
    default:
      return "see nvidia-smi and the kernel's log";
  }
}

}  // namespace

int version_code(cudaError_t (*query)(int*)) {
  int code = 0;
  return query(&code) == cudaSuccess ? code : 0;
}

std::string cuda_version(cudaError_t (*query)(int*)) {
  const int code = version_code(query);
  return code == 0 ? "none" : fmt::format("{}.{}", code / 1000, code % 1000 / 10);
}

cudaDeviceProp properties_of(int device) {
  cudaDeviceProp properties{};
  check_cuda(cudaGetDeviceProperties(&properties, device), "cudaGetDeviceProperties");
  return properties;
}

int architecture_of(int device) {
  const cudaDeviceProp properties = properties_of(device);
  return 10 * properties.major + properties.minor;
}

std::string uuid_of(const cudaDeviceProp& properties) {
  std::string text = "GPU";
  std::size_t position = 0;
  for (const char byte : properties.uuid.bytes) {
    const bool starts_group =
        position == 0 || (position >= 4 && position <= 10 && position % 2 == 0);
    text += fmt::format("{}{:02x}", starts_group ? "-" : "", static_cast<unsigned char>(byte));
    ++position;
  }
  return text;
}

std::optional<std::string> compute_mode_of(int device) {
  int mode = cudaComputeModeDefault;
  check_cuda(cudaDeviceGetAttribute(&mode, cudaDevAttrComputeMode, device),
             "cudaDeviceGetAttribute");
  if (mode == cudaComputeModeDefault) {
    return std::nullopt;
  }
  return mode == cudaComputeModeProhibited ? "prohibited" : "exclusive-process";
}

std::vector<RankGpus> survey_gpus(const World& world, std::optional<int> wanted) {
  int count = 0;
  const cudaError_t code = cudaGetDeviceCount(&count);
  RankGpus own{.wanted = wanted};
  for (int device = 0; code == cudaSuccess && device < count; ++device) {
    own.uuids.push_back(uuid_of(properties_of(device)));
  }
  if (code == cudaSuccess || code == cudaErrorNoDevice) {
    own.why_none = "CUDA finds no device (see nvidia-smi and CUDA_VISIBLE_DEVICES)";
  } else if (code == cudaErrorInsufficientDriver && version_code(cudaDriverGetVersion) == 0) {
    // CUDA gives this one code for an old driver and for none at all.
    own.why_none = "no NVIDIA driver is installed";
  } else {
    own.is_broken = true;
    own.why_none = fmt::format("error {}, {}; {}", static_cast<int>(code), cudaGetErrorString(code),
                               fix_for_start_error(code));
  }
  return share_gpu_views(world, own);
}

}  // namespace collbench
