#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>

#include "collbench/runtime/watchdog/stall.hpp"

namespace collbench {

// Follows the thread that made it, from another thread.
class Pulse {
 public:
  static constexpr std::chrono::milliseconds kTick{200};

  explicit Pulse(const Progress& progress);

  // To be called at least once a tick.
  void update();
  Answer answer() const;
  double quiet_seconds() const { return position_.quiet_seconds; }

 private:
  using Clock = std::chrono::steady_clock;

  double cpu_seconds() const;

  const Progress& progress_;
  clockid_t cpu_clock_ = CLOCK_PROCESS_CPUTIME_ID;
  Position position_;
  Clock::time_point updated_ = Clock::now();
  std::uint64_t signs_of_life_ = 0;
  double cpu_seconds_ = 0;
  double idle_seconds_ = 0;
};

}  // namespace collbench
