// A libcuda.so.1 that starts as the driver does while the fabric manager is down, for the real CUDA
// runtime to load.

#include <cstdint>
#include <string_view>

namespace {

constexpr int kSystemNotReady = 802;
constexpr int kNewerThanAnyRuntime = 99000;

int refuse() {
  return kSystemNotReady;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the driver's names.
extern "C" {

int cuInit(unsigned int /*flags*/) {
  return refuse();
}

int cuDriverGetVersion(int* version) {
  *version = kNewerThanAnyRuntime;
  return 0;
}

int cuGetProcAddress_v2(const char* symbol, void** function, int /*version*/,
                        std::uint64_t /*flags*/, int* /*status*/) {
  const std::string_view name = symbol;
  *function = name == "cuDriverGetVersion" ? reinterpret_cast<void*>(cuDriverGetVersion)
              : name == "cuGetProcAddress" ? reinterpret_cast<void*>(cuGetProcAddress_v2)
                                           : reinterpret_cast<void*>(refuse);
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
