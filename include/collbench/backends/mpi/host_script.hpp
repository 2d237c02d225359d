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
  HostScript(const Plan& plan, std::deque<MpiLane>& lanes, const MpiContext& context);

  // Returns when all of it is done.
  void run();

  // The two halves of a run without compute. The first returns once a call is in flight.
  void post();
  void finish_communication();

  // Both describe the last run.
  double compute_us() const { return compute_us_; }
  const std::vector<double>& marks_us() const { return marks_us_; }

 private:
  struct StreamState {
    std::vector<const MpiLane*> lanes;
    std::size_t place = 0;  // The instruction that it is in. All of its work before that is done.
    bool is_issued = false;
  };

  void compute(std::uint64_t slices);
  void restart();
  void advance();
  bool passes(std::size_t stream);
  void wait_until_at(std::size_t stream, std::size_t place);

  std::span<const Instruction> script_;
  std::deque<MpiLane>& lanes_;
  const MpiContext& context_;
  std::vector<StreamState> streams_;
  std::size_t compute_place_ = 0;
  Stopwatch clock_;
  double compute_us_ = 0;
  std::vector<double> marks_us_;
};

}  // namespace collbench
