// When a step ends, given how long each of its calls and each piece of its compute takes.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "collbench/sources/parallel/schedule.hpp"

namespace collbench {

// A pass with its times. A step repeats its passes many times, so each is reduced once to the delay
// from the start of every stream to the end of every stream, and applied in constant time.
class TimedPass {
 public:
  TimedPass();

  void work(std::size_t stream, double time_us);
  void wait(StreamWait order);
  // Sends and receives between neighbouring stages. They start once the peers have reached them
  // too.
  void exchange(std::size_t stream, double time_us, std::span<const Operation> messages);

  static constexpr std::size_t kClocks = kScheduleStreams + 1;  // The last is the compute's.
  using Clocks = std::array<double, kClocks>;

  struct Stretch {
    std::array<Clocks, kClocks> delay;  // To each clock, from each.
    // The exchange that ends the stretch. The last stretch of a pass has no messages.
    std::span<const Operation> messages;
    std::size_t stream = 0;
    double exchange_us = 0;
  };

  const std::vector<Stretch>& stretches() const { return stretches_; }

 private:
  void start_stretch();

  std::vector<Stretch> stretches_;
};

struct TimedStage {
  std::vector<TimedPass> passes;
  std::span<const std::size_t> order;
};

// The time at which the last stream of the last stage ends.
double end_of_step(std::span<const TimedStage> stages, int ranks_in_a_stage);

}  // namespace collbench
