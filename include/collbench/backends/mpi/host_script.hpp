#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "collbench/backends/mpi/lane.hpp"
#include "collbench/core/plan/stopwatch.hpp"

namespace collbench {

// Runs a plan's script on one thread, as an MPI program would: it computes, and polls in between.
class HostScript {
 public:
  HostScript(const Plan& plan, std::deque<MpiLane>& lanes, const MpiContext& context)
      : script_(plan.script), lanes_(lanes), context_(context) {
    marks_us_.reserve(plan.marks);
  }

  // Returns when all of it is done.
  void run();

  // The two halves of a run without compute. The first returns once a call is in flight.
  void post();
  void finish_communication();

  // Both describe the last run.
  double compute_us() const { return compute_us_; }
  const std::vector<double>& marks_us() const { return marks_us_; }

 private:
  void compute(std::uint64_t slices);
  void restart();
  void advance();

  std::span<const Instruction> script_;
  std::deque<MpiLane>& lanes_;
  const MpiContext& context_;
  // How many instructions the communication may start, and how many it has started.
  std::size_t released_ = 0;
  std::size_t started_ = 0;
  Stopwatch clock_;
  double compute_us_ = 0;
  std::vector<double> marks_us_;
};

}  // namespace collbench
