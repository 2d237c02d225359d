#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "collbench/backends/mpi/calls.hpp"
#include "collbench/backends/mpi/executable.hpp"
#include "collbench/core/plan/plan.hpp"
#include "collbench/core/plan/storage.hpp"

namespace collbench {

// MPICH's cost for a call grows with the number in flight, and it aborts at a few hundred thousand.
// A longer launch is posted and completed in slices of this many.
inline constexpr std::size_t kMaxCallsInFlight = 1024;

// Whether these calls of a launch become one blocking call. It is the same on every rank: blocking
// and non-blocking collectives do not match.
bool runs_blocking(std::span<const Call> calls, const Plan& plan, bool oversubscribed);

// Runs the steps of one lane of a plan, in order, on one communicator.
class MpiLane {
 public:
  // Collective if the plan is recorded.
  MpiLane(const Plan& plan, std::size_t lane, const Storage& storage, const MpiContext& context);
  MpiLane(const MpiLane&) = delete;
  MpiLane& operator=(const MpiLane&) = delete;
  ~MpiLane();

  // Runs steps until one is left in flight, or none remains.
  void start();

  // Like start(), but runs only this lane's actions within the range, if it has any.
  void start_actions(ActionRange actions);
  // Moves the lane on as far as it goes without waiting.
  void poll();
  void finish(bool yield);

  bool busy() const { return !in_flight_.empty(); }

  const std::optional<std::string>& why_refused() const { return why_refused_; }

  // Whether all of its calls are safe in non-blocking form. allow_blocking(false) forces that form.
  bool can_post() const { return can_post_; }
  void allow_blocking(bool allowed) { may_block_ = allowed; }

  // While it is not null, the time of each pack and unpack is added to this.
  void tally_copies_in(double* total_us) { copy_us_ = total_us; }

 private:
  // Worked out before the clock runs.
  struct Average {
    DType dtype;
    Address sums;
    std::uint64_t count;
    int ranks;
    double factor;
  };

  // One of: a copy, a slice of a launch, or the division that makes averages of a slice's sums.
  struct Task {
    const Copy* copy = nullptr;
    std::span<const Call> calls;
    std::vector<Average> averages;
    std::size_t first_request = 0;
    std::size_t requests = 0;
    bool blocks = false;
  };

  void add_slice(std::span<const Call> calls, bool blocks);
  void resume();
  void run(const Task& task);
  void run(const Copy& copy) const;
  void issue(const Task& task, CallMode mode);

  const Storage& storage_;
  const Timeline& timeline_;
  MpiCalls calls_;
  bool recorded_;
  bool can_post_ = true;
  bool may_block_ = true;
  std::vector<Task> tasks_;
  std::vector<MPI_Request> requests_;
  std::vector<std::size_t> first_task_of_action_;  // Only for a script; one more for the end.
  std::size_t next_task_ = 0;
  std::size_t end_task_ = 0;
  std::span<MPI_Request> in_flight_;
  double* copy_us_ = nullptr;
  std::optional<std::string> why_refused_;
};

inline bool any_busy(const std::deque<MpiLane>& lanes) {
  return std::ranges::any_of(lanes, &MpiLane::busy);
}

// Finishes a lone lane. Several are each polled once, since any of them may be the first to end.
void make_progress(std::deque<MpiLane>& lanes, bool yield);

}  // namespace collbench
