#pragma once

#include <ctime>
#include <functional>

#include "collbench/backends/nccl/nvml.hpp"
#include "collbench/core/plan/backend.hpp"
#include "collbench/core/plan/stopwatch.hpp"
#include "collbench/results/check.hpp"
#include "collbench/runtime/ranks/world.hpp"

namespace collbench {

// Watches a launch of the whole job that is repeated for a long time. It keeps only sums, a limited
// number of windows and a limited number of findings, so its memory does not grow with the time.
class BurnIn {
 public:
  // Gets each window as it ends, with the findings of the whole burn-in so far.
  using Observer = std::function<void(const BurnInWindow&, const std::vector<CheckFinding>&)>;

  // `test` is that of the whole job, whose launch is the one that is repeated.
  BurnIn(const World& world, const std::string& gpu_uuid, ClusterTest test, double seconds,
         Observer observer);

  // Collective. Call it after each launch, until it returns false.
  bool goes_on_after(const Timing& timing);

  bool has_drifted() const { return has_drifted_; }

 private:
  struct Sums {
    double launches = 0;
    double launch_us = 0;
    double seconds = 0;  // With the making and checking of the data.
    double own_busy_seconds = 0;
  };

  std::optional<int> idlest_rank(double own_busy_seconds, double lost_seconds) const;
  void add_stall(double lost_seconds, double own_busy_seconds);
  void end_window();
  void watch_drift(const BurnInWindow& window, std::optional<int> suspect);
  void watch_throttling(const BurnInWindow& window);
  CheckFinding& add_event(const char* kind, std::optional<int> rank, std::string time);

  const World& world_;
  NvmlGpu gpu_;
  ClusterTest test_;
  double seconds_;
  Observer observer_;

  Stopwatch since_start_;
  Stopwatch since_launch_;
  double busy_seconds_ = 0;
  double last_busy_seconds_ = 0;
  double saving_seconds_ = 0;
  double window_end_ = 0;
  std::optional<double> usual_seconds_;
  Sums sums_;
  BurnInWindow window_;
  std::vector<double> first_rates_;
  std::vector<BurnInWindow> slow_windows_;  // The last ones, if they are all slow.
  bool has_drifted_ = false;
  bool has_throttled_ = false;
  std::size_t stalls_ = 0;
  std::size_t stalls_in_a_row_ = 0;
  std::vector<CheckFinding> findings_;
};

}  // namespace collbench
