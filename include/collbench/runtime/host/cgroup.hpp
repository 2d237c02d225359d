#pragma once

// The limits that containers and schedulers put on a process, in either version of cgroups.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace collbench {

struct MemoryCgroup {
  std::string folder;
  std::uint64_t limit_bytes = 0;
  bool is_version_1 = false;

  // The page cache counts as free, since the kernel drops it before it kills a process.
  std::uint64_t free_bytes() const;
};

// The cgroups with a memory limit that contain the process at `self`, innermost first.
std::vector<MemoryCgroup> memory_cgroups(const std::string& self = "/proc/self");

struct CpuQuota {
  std::string folder;
  double cores = 0;
};

// The smallest quota among the cgroups that contain the process.
std::optional<CpuQuota> cpu_quota(const std::string& self = "/proc/self");

// A key for telling which ranks share a cgroup. Containers see one cgroup under different paths.
std::string cgroup_identity(const std::string& folder);

}  // namespace collbench
