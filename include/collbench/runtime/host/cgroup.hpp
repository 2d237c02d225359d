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

  // The page cache counts as free, since the kernel gives it up before it kills.
  std::uint64_t free_bytes() const;
};

// Those that hold this process and have a limit, innermost first. `self` is its folder in /proc.
std::vector<MemoryCgroup> memory_cgroups(const std::string& self = "/proc/self");

struct CpuQuota {
  std::string folder;
  double cores = 0;
};

// The tightest one.
std::optional<CpuQuota> cpu_quota(const std::string& self = "/proc/self");

// The same for all processes of a machine in that cgroup, whatever path they see it under.
std::string cgroup_identity(const std::string& folder);

}  // namespace collbench
