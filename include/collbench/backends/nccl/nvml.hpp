#pragma once

#include <optional>
#include <string>

#include "collbench/backends/nccl/shared_library.hpp"

namespace collbench {

struct NvLinks {
  int active = 0;
  bool reach_a_switch = false;
};

// One GPU as NVML sees it. The driver's library is loaded at run time, so the build needs no
// header. What a GPU or its driver does not tell is 0, or empty.
class NvmlGpu {
 public:
  // Without NVML or that GPU, nothing is known.
  explicit NvmlGpu(const std::string& uuid);
  NvmlGpu(const NvmlGpu&) = delete;
  NvmlGpu& operator=(const NvmlGpu&) = delete;
  ~NvmlGpu();

  std::string driver() const;
  int architecture() const;  // 90 for sm_90.
  NvLinks nvlinks() const;
  double clock_mhz() const;
  double celsius() const;
  // Whether heat or the power supply holds the clock down. The usual power cap does not count.
  bool is_throttled() const;

 private:
  bool is_asleep(unsigned link) const;
  // Returns whether the function exists and succeeded.
  template <typename... Arguments>
  bool call(const char* name, Arguments... arguments) const;
  template <typename Value, typename... Arguments>
  Value query(const char* name, Arguments... arguments) const;

  std::optional<SharedLibrary> library_;
  void* device_ = nullptr;
};

}  // namespace collbench
