#include "collbench/runtime/host/cgroup.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include "collbench/base/text.hpp"
#include "collbench/runtime/host/proc.hpp"

namespace collbench {
namespace {

// A number in the first line of a file. A missing file, "max" and -1 all give none.
std::optional<std::uint64_t> number_at(const std::string& path, std::size_t word = 0) {
  const std::vector<std::string> lines = lines_of(path);
  const auto words = split(lines.empty() ? "" : std::string_view(lines.front()), ' ');
  return word < words.size() ? parse_digits(words[word]) : std::nullopt;
}

bool lists(std::string_view list, std::string_view item) {
  return std::ranges::count(split(list, ','), item) > 0;
}

// An empty `controller` means cgroups version 2, whose single hierarchy lists no controllers.
std::optional<std::string> own_cgroup(const std::string& self, std::string_view controller) {
  for (const std::string& line : lines_of(self + "/cgroup")) {
    const auto fields = split(line, ':');
    if (fields.size() >= 3 && lists(fields[1], controller)) {
      return line.substr(fields[0].size() + fields[1].size() + 2);
    }
  }
  return std::nullopt;
}

// This process's cgroup and those above it, as far as they are mounted.
std::vector<std::string> cgroup_folders(const std::string& self, std::string_view controller) {
  const std::optional<std::string> own = own_cgroup(self, controller);
  for (const std::string& line : own ? lines_of(self + "/mountinfo") : std::vector<std::string>()) {
    // ID PARENT DEVICE ROOT MOUNT_POINT OPTIONS... - TYPE SOURCE CONTROLLERS
    const auto words = split(line, ' ');
    constexpr std::size_t kFewestWords = 10;
    if (words.size() < kFewestWords ||
        (controller.empty() ? words.end()[-3] != "cgroup2"
                            : words.end()[-3] != "cgroup" || !lists(words.back(), controller))) {
      continue;
    }
    const std::string_view root = words[3] == "/" ? "" : words[3];
    if (!own->starts_with(root)) {
      continue;
    }
    std::vector<std::string> folders{std::string(words[4])};
    for (const std::string_view name : split(std::string_view(*own).substr(root.size()), '/')) {
      if (!name.empty()) {
        folders.insert(folders.begin(), fmt::format("{}/{}", folders.front(), name));
      }
    }
    return folders;
  }
  return {};
}

}  // namespace

std::uint64_t MemoryCgroup::free_bytes() const {
  const std::string prefix = is_version_1 ? "total_" : "";
  std::uint64_t room = limit_bytes;
  for (const std::string& line : lines_of(folder + "/memory.stat")) {
    if (line.starts_with(prefix + "active_file ") || line.starts_with(prefix + "inactive_file ")) {
      room += parse_digits(split(line, ' ').back()).value_or(0);
    }
  }
  const std::uint64_t used =
      number_at(folder + (is_version_1 ? "/memory.usage_in_bytes" : "/memory.current")).value_or(0);
  return std::min(limit_bytes, room - std::min(room, used));
}

std::vector<MemoryCgroup> memory_cgroups(const std::string& self) {
  // In version 1, a cgroup without a limit shows one of almost 2^63.
  constexpr std::uint64_t kUnlimited = std::uint64_t{1} << 62U;
  std::vector<MemoryCgroup> all;
  for (const std::string& folder : cgroup_folders(self, "memory")) {
    all.push_back(
        {folder, number_at(folder + "/memory.limit_in_bytes").value_or(kUnlimited), true});
  }
  for (const std::string& folder : cgroup_folders(self, "")) {
    // Past memory.high a process is not killed, but throttled.
    all.push_back({folder, std::min(number_at(folder + "/memory.max").value_or(kUnlimited),
                                    number_at(folder + "/memory.high").value_or(kUnlimited))});
  }
  std::erase_if(all, [](const MemoryCgroup& each) { return each.limit_bytes >= kUnlimited; });
  return all;
}

std::optional<CpuQuota> cpu_quota(const std::string& self) {
  std::optional<CpuQuota> tightest;
  const auto consider = [&](const std::string& folder, auto quota, auto period) {
    const double cores =
        quota && period ? static_cast<double>(*quota) / static_cast<double>(*period) : 0;
    if (cores > 0 && (!tightest || cores < tightest->cores)) {
      tightest = {folder, cores};
    }
  };
  for (const std::string& folder : cgroup_folders(self, "cpu")) {
    consider(folder, number_at(folder + "/cpu.cfs_quota_us"),
             number_at(folder + "/cpu.cfs_period_us"));
  }
  for (const std::string& folder : cgroup_folders(self, "")) {
    consider(folder, number_at(folder + "/cpu.max"), number_at(folder + "/cpu.max", 1));
  }
  return tightest;
}

std::string cgroup_identity(const std::string& folder) {
  struct stat status {};
  stat(folder.c_str(), &status);
  return fmt::format("cgroup {}:{}", status.st_dev, status.st_ino);
}

}  // namespace collbench
