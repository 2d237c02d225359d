#include "collbench/backends/nccl/nvml.hpp"

#include <array>

#include "collbench/base/errors.hpp"

namespace collbench {

template <typename... Arguments>
bool NvmlGpu::call(const char* name, Arguments... arguments) const {
  int (*function)(Arguments...) = nullptr;
  try {
    if (library_) {
      library_->resolve(name, function);
    }
  } catch (const InputError&) {
    return false;  // An old driver lacks it.
  }
  return function != nullptr && function(arguments...) == 0;
}

template <typename Value, typename... Arguments>
Value NvmlGpu::query(const char* name, Arguments... arguments) const {
  Value value{};
  return device_ != nullptr && call(name, device_, arguments..., &value) ? value : Value{};
}

NvmlGpu::NvmlGpu(const std::string& uuid) {
  try {
    if (!uuid.empty()) {
      library_.emplace("NVML", std::vector<std::string>{"libnvidia-ml.so.1"}, "");
    }
  } catch (const InputError&) {
    return;
  }
  if (!call("nvmlInit_v2")) {
    library_.reset();
  } else if (!call("nvmlDeviceGetHandleByUUID", uuid.c_str(), &device_)) {
    device_ = nullptr;
  }
}

NvmlGpu::~NvmlGpu() {
  call("nvmlShutdown");
}

std::string NvmlGpu::driver() const {
  constexpr unsigned kBytes = 80;  // NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE
  std::array<char, kBytes> text{};
  return call("nvmlSystemGetDriverVersion", text.data(), kBytes) ? text.data() : "";
}

int NvmlGpu::architecture() const {
  int major = 0;
  const int minor = query<int>("nvmlDeviceGetCudaComputeCapability", &major);
  return 10 * major + minor;
}

// Recent GPUs put an idle link to sleep, and it is not down then.
bool NvmlGpu::is_asleep(unsigned link) const {
  constexpr unsigned kAsleep = 2;  // NVML_NVLINK_STATE_SLEEP
  // nvmlFieldValue_t, asking for NVML_FI_DEV_NVLINK_GET_STATE.
  struct {
    unsigned id = 165;
    unsigned scope = 0;
    std::array<long long, 2> times{};
    int type = 0;
    int status = 0;
    std::array<unsigned, 2> value{};
  } field{.scope = link};
  return device_ != nullptr && call("nvmlDeviceGetFieldValues", device_, 1, &field) &&
         field.status == 0 && field.value[0] == kAsleep;
}

NvLinks NvmlGpu::nvlinks() const {
  constexpr unsigned kMostLinks = 36;  // NVML refuses the numbers that a GPU does not have.
  constexpr int kSwitch = 2;           // NVML_NVLINK_DEVICE_TYPE_SWITCH
  NvLinks links;
  for (unsigned link = 0; link < kMostLinks; ++link) {
    if (query<int>("nvmlDeviceGetNvLinkState", link) != 0 || is_asleep(link)) {
      ++links.active;
      links.reach_a_switch = query<int>("nvmlDeviceGetNvLinkRemoteDeviceType", link) == kSwitch;
    }
  }
  return links;
}

double NvmlGpu::clock_mhz() const {
  constexpr int kMultiprocessors = 1;  // NVML_CLOCK_SM
  return query<unsigned>("nvmlDeviceGetClockInfo", kMultiprocessors);
}

double NvmlGpu::celsius() const {
  constexpr int kDie = 0;  // NVML_TEMPERATURE_GPU
  return query<unsigned>("nvmlDeviceGetTemperature", kDie);
}

bool NvmlGpu::is_throttled() const {
  // HwSlowdown, SwThermalSlowdown, HwThermalSlowdown and HwPowerBrakeSlowdown.
  constexpr unsigned long long kReasons = 0x08 | 0x20 | 0x40 | 0x80;
  return (query<unsigned long long>("nvmlDeviceGetCurrentClocksThrottleReasons") & kReasons) != 0;
}

}  // namespace collbench
