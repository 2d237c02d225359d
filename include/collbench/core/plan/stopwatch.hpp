#pragma once

#include <chrono>

namespace collbench {

class Stopwatch {
 public:
  void restart() { start_ = Clock::now(); }

  double elapsed_us() const {
    return std::chrono::duration<double, std::micro>(Clock::now() - start_).count();
  }
  double elapsed_seconds() const { return elapsed_us() / 1e6; }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point start_ = Clock::now();
};

}  // namespace collbench
