// The tests that bench_check runs on a job's ranks. Nothing here talks to another rank.
#pragma once

#include <vector>

#include "collbench/app/options/request.hpp"
#include "collbench/runtime/ranks/world.hpp"

namespace collbench {

struct PlannedTest {
  ClusterTest test;  // Without measurements.
  BatchCase batch;
  std::vector<HostPart> parts;
  std::vector<std::vector<int>> ranks;  // Of each part.
};

class TestPlanner {
 public:
  // `is_crowded` says that ranks wait for each other's cores or GPUs. Throws InputError.
  TestPlanner(const Request& request, const World& world, std::vector<HostPart> parts_of_ranks,
              bool on_gpus, bool is_crowded);

  // Those inside the hosts, and those of each rail.
  std::vector<PlannedTest> inside_tests() const;
  std::vector<PlannedTest> rail_tests() const;
  // One all-reduce over all hosts but these.
  PlannedTest job_test(const std::set<std::string>& without = {}) const;

 private:
  PlannedTest blank(std::string name, TestScope scope, int ranks, int hosts) const;

  std::vector<HostPart> parts_;
  std::vector<std::vector<int>> nodes_;  // The ranks of each host.
  BatchCase transfer_;
  BatchCase allreduce_;
  bool on_gpus_;
  bool is_crowded_;
};

}  // namespace collbench
