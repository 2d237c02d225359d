#pragma once

#include <atomic>
#include <cstdint>

namespace collbench {

// Where a rank is in one repeat.
enum class Point : std::uint8_t { none, barrier, launch, wait };

// How far this rank has come. The main thread writes it, cheaply enough for timed code, and the
// watchdog's thread reads it.
class Progress {
 public:
  // Each call of these two is a checkpoint. All ranks must pass the same checkpoints in the same
  // order, so that their counts show who is behind. `phase` is a literal that can follow "in".
  void enter(const char* phase) {
    phase_.store(phase, std::memory_order_relaxed);
    reach(Point::none);
  }
  void reach(Point point) {
    point_.store(point, std::memory_order_relaxed);
    count(checkpoints_);
  }

  // A heartbeat, which keeps long work that only this rank does from being taken for a hang.
  void beat() { count(beats_); }

  const char* phase() const { return phase_.load(std::memory_order_relaxed); }
  Point point() const { return point_.load(std::memory_order_relaxed); }
  std::uint64_t checkpoints() const { return checkpoints_.load(std::memory_order_relaxed); }
  std::uint64_t activity() const { return checkpoints() + beats_.load(std::memory_order_relaxed); }

 private:
  // There is only one writer, so this can avoid the cost of an atomic increment.
  static void count(std::atomic<std::uint64_t>& counter) {
    counter.store(counter.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }

  std::atomic<const char*> phase_ = "MPI_Init";
  std::atomic<Point> point_ = Point::none;
  std::atomic<std::uint64_t> checkpoints_ = 0;
  std::atomic<std::uint64_t> beats_ = 0;
};

}  // namespace collbench
