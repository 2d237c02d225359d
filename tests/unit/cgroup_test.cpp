#include "collbench/runtime/host/cgroup.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace collbench {
namespace {

class Cgroups : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root()); }

  static std::string root() { return testing::TempDir() + "cgroups-" + std::to_string(getpid()); }

  static void put(const std::string& name, const std::string& text) {
    const std::filesystem::path path = root() + "/" + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  }
};

TEST_F(Cgroups, Version2HasLimitsAtAnyLevel) {
  put("cgroup", "0::/slurm/job:7/task");
  put("mountinfo", "1 0 0:1 / /proc rw - proc proc rw\n2 0 0:2 / " + root() +
                       "/fs rw shared:9 - cgroup2 cgroup2 rw,nsdelegate");
  put("fs/slurm/job:7/task/memory.max", "max");
  put("fs/slurm/job:7/task/cpu.max", "max 100000");
  put("fs/slurm/job:7/memory.max", "1000");
  put("fs/slurm/job:7/memory.current", "700");
  put("fs/slurm/job:7/memory.stat", "anon 400\nfile 300\nactive_file 50\ninactive_file 150");
  put("fs/slurm/job:7/cpu.max", "250000 100000");
  put("fs/slurm/memory.high", "900");
  put("fs/slurm/memory.current", "950");
  put("fs/slurm/cpu.max", "800000 100000");

  const std::vector<MemoryCgroup> limited = memory_cgroups(root());
  ASSERT_EQ(limited.size(), 2);
  EXPECT_EQ(limited[0].free_bytes(), 500);
  EXPECT_EQ(limited[1].free_bytes(), 0);
  EXPECT_NE(cgroup_identity(limited[0].folder), cgroup_identity(limited[1].folder));
  EXPECT_EQ(cpu_quota(root()).value().cores, 2.5);
}

TEST_F(Cgroups, Version1InAContainerIsMountedAtItsOwnCgroup) {
  put("cgroup", "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n0::/");
  put("mountinfo", "2 0 0:2 /docker/abc " + root() + "/memory ro - cgroup cgroup rw,memory\n" +
                       "3 0 0:3 /docker/abc " + root() + "/cpu ro - cgroup cgroup rw,cpu,cpuacct");
  put("memory/memory.limit_in_bytes", "4096");
  put("memory/memory.usage_in_bytes", "3000");
  put("memory/memory.stat", "inactive_file 1\ntotal_inactive_file 904");
  put("cpu/cpu.cfs_quota_us", "-1");
  put("cpu/cpu.cfs_period_us", "100000");
  EXPECT_EQ(memory_cgroups(root()).at(0).free_bytes(), 2000);
  EXPECT_FALSE(cpu_quota(root()));

  put("memory/memory.limit_in_bytes", "9223372036854771712");
  put("cpu/cpu.cfs_quota_us", "50000");
  EXPECT_TRUE(memory_cgroups(root()).empty());
  EXPECT_EQ(cpu_quota(root()).value().cores, 0.5);
}

TEST_F(Cgroups, ASystemWithoutThemHasNoLimit) {
  EXPECT_TRUE(memory_cgroups(root()).empty());
  EXPECT_FALSE(cpu_quota(root()));
}

}  // namespace
}  // namespace collbench
