#pragma once

#include <atomic>
#include <cstdint>

namespace collbench {

// Where a rank is in one repeat.
enum class Point : std::uint8_t { none, barrier, launch, wait };

// How far this rank has come. The main thread writes it, cheaply enough for the timed span, and the
// watchdog reads it.
class Progress {
 public:
  // Every rank makes the same calls of these two in the same order, so that their counts say who is
  // behind. `phase` is a literal that can follow "in".
  void enter(const char* phase) {
    phase_.store(phase, std::memory_order_relaxed);
    reach(Point::none);
  }
  void reach(Point point) {
    point_.store(point, std::memory_order_relaxed);
    count(steps_);
  }

  // A sign of life in long work of this rank's own.
  void beat() { count(beats_); }

  const char* phase() const { return phase_.load(std::memory_order_relaxed); }
  Point point() const { return point_.load(std::memory_order_relaxed); }
  std::uint64_t steps() const { return steps_.load(std::memory_order_relaxed); }
  std::uint64_t signs_of_life() const { return steps() + beats_.load(std::memory_order_relaxed); }

 private:
  static void count(std::atomic<std::uint64_t>& counter) {
    counter.store(counter.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }

  std::atomic<const char*> phase_ = "MPI_Init";
  std::atomic<Point> point_ = Point::none;
  std::atomic<std::uint64_t> steps_ = 0;
  std::atomic<std::uint64_t> beats_ = 0;
};

}  // namespace collbench
