#include "collbench/runtime/watchdog/pulse.hpp"

#include <pthread.h>

#include <algorithm>
#include <utility>

namespace collbench {

Pulse::Pulse(const Progress& progress) : progress_(progress) {
  pthread_getcpuclockid(pthread_self(), &cpu_clock_);
}

void Pulse::update() {
  // A job that was suspended as a whole has not stalled.
  const Clock::time_point now = Clock::now();
  const double passed =
      std::chrono::duration<double>(
          std::min<Clock::duration>(now - std::exchange(updated_, now), 2 * kTick))
          .count();
  const std::uint64_t signs = progress_.signs_of_life();
  const double cpu = cpu_seconds();
  constexpr double kIdleSeconds = 0.5;
  idle_seconds_ = std::exchange(cpu_seconds_, cpu) < cpu ? 0 : idle_seconds_ + passed;
  position_ = {
      .steps = progress_.steps(),
      .quiet_seconds = std::exchange(signs_of_life_, signs) == signs ? quiet_seconds() + passed : 0,
      .point = progress_.point(),
      .uses_cpu = idle_seconds_ < kIdleSeconds};
}

Answer Pulse::answer() const {
  return {position_, progress_.phase()};
}

double Pulse::cpu_seconds() const {
  timespec used{};
  clock_gettime(cpu_clock_, &used);
  return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
}

}  // namespace collbench
