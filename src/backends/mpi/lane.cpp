#include "collbench/backends/mpi/lane.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "collbench/backends/mpi/host_arithmetic.hpp"
#include "collbench/backends/mpi/host_copy.hpp"
#include "collbench/backends/mpi/mpich_workaround.hpp"
#include "collbench/base/errors.hpp"
#include "collbench/core/plan/copy_range.hpp"
#include "collbench/core/plan/stopwatch.hpp"
#include "collbench/runtime/ranks/communicator.hpp"

namespace collbench {

bool runs_blocking(std::span<const Call> calls, const Plan& plan, bool oversubscribed) {
  return calls.size() == 1 && plan.streams == 1 && !plan.recorded && !plan.computes &&
         !oversubscribed && !is_unsafe_to_block(calls.front().operation);
}

MpiLane::MpiLane(const Plan& plan, std::size_t lane, const Storage& storage,
                 const MpiContext& context)
    : storage_(storage),
      timeline_(context.timeline),
      calls_(storage, context.types, context.lanes.at(plan.lanes[lane]).get()),
      recorded_(plan.recorded) {
  for (const Action& action : plan.actions) {
    if (!plan.script.empty()) {
      first_task_of_action_.push_back(tasks_.size());
    }
    if (action.lane != lane) {
      continue;
    }
    if (const auto* copy = std::get_if<Copy>(&action.work)) {
      tasks_.push_back({.copy = copy});
      continue;
    }
    for (std::span rest = std::get<Launch>(action.work).calls; !rest.empty();) {
      const std::size_t slice = std::min(rest.size(), kMaxCallsInFlight);
      add_slice(rest.first(slice),
                runs_blocking(rest.first(slice), plan, context.group.oversubscribed()));
      rest = rest.subspan(slice);
    }
  }
  first_task_of_action_.push_back(next_task_ = end_task_ = tasks_.size());
  if (recorded_) {
    for (const Task& task : tasks_) {
      issue(task, CallMode::persistent);
    }
  }
}

void MpiLane::add_slice(std::span<const Call> calls, bool blocks) {
  Task task{.calls = calls, .first_request = requests_.size(), .blocks = blocks};
  Task division;
  for (const Call& call : calls) {
    calls_.prepare(call);
    can_post_ = can_post_ && !release_without_overflow(call.operation, call.member.ranks, false);
    task.requests += requests_needed(call);
    if (const Operation& each = call.operation; each.reduction == Reduction::avg) {
      division.averages.push_back(
          {each.dtype, call.receive, each.size.of(each.extents(call.member).output),
           call.member.ranks,
           info(each.dtype).is_float() ? average_factor(each.dtype, call.member.ranks) : 0});
    }
  }
  requests_.insert(requests_.end(), task.requests, MPI_REQUEST_NULL);
  tasks_.push_back(task);
  if (!division.averages.empty()) {
    tasks_.push_back(std::move(division));
  }
}

MpiLane::~MpiLane() {
  if (recorded_) {
    for (MPI_Request& request : requests_) {
      MPI_Request_free(&request);
    }
  }
}

// Here and in MpiCalls::issue, every call between the clock and MPI would add to the latency.
[[gnu::flatten]] void MpiLane::start() {
  next_task_ = 0;
  resume();
}

void MpiLane::start_actions(ActionRange actions) {
  if (first_task_of_action_[actions.first] < first_task_of_action_[actions.end]) {
    next_task_ = first_task_of_action_[actions.first];
    end_task_ = first_task_of_action_[actions.end];
    resume();
  }
}

void MpiLane::poll() {
  in_flight_ = still_pending(in_flight_);
  resume();
}

void MpiLane::finish(bool yield) {
  while (busy()) {
    wait_all(std::exchange(in_flight_, {}), yield);
    resume();
  }
}

void MpiLane::resume() {
  while (in_flight_.empty() && next_task_ < end_task_) {
    run(tasks_[next_task_++]);
  }
}

void MpiLane::run(const Task& task) {
  if (task.copy != nullptr) {
    return run(*task.copy);
  }
  for (const Average& each : task.averages) {
    divide_sums(each.dtype, storage_.at(each.sums), each.count, each.ranks, each.factor);
  }
  if (task.calls.empty()) {
    return;
  }
  if (task.blocks && may_block_) {
    issue(task, CallMode::blocking);
    return;
  }
  in_flight_ = std::span(requests_).subspan(task.first_request, task.requests);
  if (recorded_) {
    check_mpi(MPI_Startall(static_cast<int>(in_flight_.size()), in_flight_.data()), "MPI_Startall");
  } else {
    issue(task, CallMode::nonblocking);
  }
}

void MpiLane::run(const Copy& copy) const {
  if (copy_us_ == nullptr || copy.kind == CopyKind::placement) {
    return in_range_of(copy, timeline_, [&] { copy_on_host(copy, storage_); });
  }
  const Stopwatch copying;
  in_range_of(copy, timeline_, [&] { copy_on_host(copy, storage_); });
  *copy_us_ += copying.elapsed_us();
}

void MpiLane::issue(const Task& task, CallMode mode) {
  std::size_t request = task.first_request;
  for (const Call& call : task.calls) {
    try {
      calls_.issue(call, mode, &requests_[request], static_cast<int>(request - task.first_request));
    } catch (const LibraryError& error) {
      // MPICH has no error class for it.
      if (std::string_view(error.what()).find("algorithm is not usable") ==
          std::string_view::npos) {
        throw;
      }
      requests_[request] = MPI_REQUEST_NULL;
      why_refused_ = fmt::format("MPICH cannot use the algorithm for this {}; {}",
                                 mpi_call_name(call.operation),
                                 describe(call.operation.collective).reduces
                                     ? "some take no floats of 16 bits or fewer, or need 2^n ranks"
                                     : "some need 2^n ranks, or another placement");
    }
    request += requests_needed(call);
  }
}

void make_progress(std::deque<MpiLane>& lanes, bool yield) {
  if (lanes.size() == 1) {
    return lanes.front().finish(yield);
  }
  const std::size_t busy = count_where(lanes, &MpiLane::busy);
  std::ranges::for_each(lanes, &MpiLane::poll);
  if (yield && count_where(lanes, &MpiLane::busy) == busy) {
    std::this_thread::yield();
  }
}

}  // namespace collbench
