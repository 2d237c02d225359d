#pragma once

#include <vector>

#include "collbench/core/plan/backend.hpp"
#include "collbench/results/result.hpp"
#include "collbench/runtime/ranks/common_clock.hpp"
#include "collbench/runtime/ranks/group.hpp"

namespace collbench {

// When this rank reaches each of a series of batches, for --per-rank. Collective over the world.
class ArrivalLog {
 public:
  ArrivalLog(const Plan& plan, const Group& group);

  // Runs one batch. The ranks have just passed a barrier.
  void record(Executable& executable);

  // Only rank 0's result is complete. `own_us` are this rank's times for the timed repeats.
  // If there are suspects from an earlier series, no other rank is named.
  PerRank finish(const std::vector<double>& own_us, std::span<const Straggler> suspects) const;

 private:
  struct Batch {
    double started_us;
    double launch_us;
    double finished_us;
  };

  const Group& group_;
  double work_;  // A hash that is equal on ranks whose calls have the same kinds and sizes.
  ClockOffset before_;
  std::vector<Batch> batches_;
};

}  // namespace collbench
