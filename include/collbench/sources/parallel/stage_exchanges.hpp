// The messages between a pipeline's stages. Activations go to the next stage and gradients to the
// previous one, and the last stage is followed by the first.
#pragma once

#include <array>
#include <cstdint>
#include <map>

#include "collbench/sources/parallel/schedule.hpp"

namespace collbench {

enum StageMessage : std::uint8_t {
  kSendActivation = 1,
  kSendGradient = 2,
  kReceiveActivation = 4,
  kReceiveGradient = 8,
};

class StageExchanges {
 public:
  using Order = std::array<StageMessage, 4>;

  // Each message has `count` elements. `order` is that in which the framework posts a batch.
  StageExchanges(const ParallelJob& job, int rank, std::uint64_t count, Order order)
      : job_(job), rank_(rank), count_(count), order_(order) {}

  // Posts a set of StageMessage flags together, and waits for them. The set may be empty.
  void run(RankSchedule& schedule, int messages);

 private:
  const ParallelJob& job_;
  int rank_;
  std::uint64_t count_;
  Order order_;
  std::map<int, std::size_t> passes_;  // Of the sets that the schedule already has.
};

}  // namespace collbench
