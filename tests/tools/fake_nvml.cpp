// Stands in for libnvidia-ml.so.1: an H100 behind an NVSwitch. The environment can change it:
//
//   FAKE_NVML_LINKS    its active NVLinks (18)
//   FAKE_NVML_DRIVER   the driver's version
//   FAKE_NVML_HOT      if set, it is hot and throttled

#include <cstdio>
#include <cstdlib>

namespace {

constexpr int kInvalidArgument = 2;
constexpr unsigned kLinks = 18;

const char* variable(const char* name, const char* fallback) {
  const char* const value = std::getenv(name);
  return value == nullptr ? fallback : value;
}

bool is_hot() {
  return std::getenv("FAKE_NVML_HOT") != nullptr;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): these are NVML's names.
extern "C" {

int nvmlInit_v2() {
  return 0;
}

int nvmlShutdown() {
  return 0;
}

int nvmlDeviceGetHandleByUUID(const char* uuid, const void** device) {
  *device = uuid;
  return 0;
}

int nvmlSystemGetDriverVersion(char* version, unsigned length) {
  std::snprintf(version, length, "%s", variable("FAKE_NVML_DRIVER", "570.86.15"));
  return 0;
}

int nvmlDeviceGetCudaComputeCapability(void* /*device*/, int* major, int* minor) {
  *major = 9;
  *minor = 0;
  return 0;
}

int nvmlDeviceGetNvLinkState(void* /*device*/, unsigned link, int* is_active) {
  *is_active = link < std::strtoul(variable("FAKE_NVML_LINKS", "18"), nullptr, 10) ? 1 : 0;
  return link < kLinks ? 0 : kInvalidArgument;
}

int nvmlDeviceGetNvLinkRemoteDeviceType(void* /*device*/, unsigned /*link*/, int* type) {
  *type = 2;
  return 0;
}

int nvmlDeviceGetClockInfo(void* /*device*/, int type, unsigned* mhz) {
  *mhz = is_hot() ? 1200 : 1980;
  return type == 1 ? 0 : kInvalidArgument;
}

int nvmlDeviceGetTemperature(void* /*device*/, int sensor, unsigned* celsius) {
  *celsius = is_hot() ? 91 : 55;
  return sensor == 0 ? 0 : kInvalidArgument;
}

// The usual power cap, 0x4, is always on.
int nvmlDeviceGetCurrentClocksThrottleReasons(void* /*device*/, unsigned long long* reasons) {
  *reasons = is_hot() ? 0x44 : 0x4;
  return 0;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
