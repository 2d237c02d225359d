#include "collbench/mpi/lane.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "collbench/mpi/mpich_workaround.hpp"
#include "collbench/world/communicator.hpp"

namespace collbench {

MpiLane::MpiLane(const Plan& plan, std::size_t lane, const Storage& storage, const MpiCalls& calls,
                 MPI_Comm comm, bool may_block)
    : storage_(storage),
      calls_(calls),
      comm_(comm),
      may_block_(may_block),
      recorded_(plan.recorded) {
  for (const Step& step : plan.steps) {
    if (step.lane != lane) {
      continue;
    }
    if (const auto* copy = std::get_if<Copy>(&step.action)) {
      tasks_.push_back({.segments = copy->segments});
      continue;
    }
    for (std::span rest = std::get<Launch>(step.action).calls; !rest.empty();) {
      const std::size_t slice = std::min(rest.size(), kMaxCallsInFlight);
      tasks_.push_back({.calls = rest.first(slice), .first_request = requests_.size()});
      requests_.insert(requests_.end(), slice, MPI_REQUEST_NULL);
      rest = rest.subspan(slice);
    }
  }
  if (recorded_) {
    record();
  }
}

void MpiLane::record() {
  std::size_t request = 0;
  for (const Task& task : tasks_) {
    for (const Call& call : task.calls) {
      const ReplayableAlgorithm algorithm(call.operation, comm_);
      calls_.issue(call, storage_, comm_, CallMode::persistent, requests_[request++]);
    }
  }
}

MpiLane::~MpiLane() {
  if (recorded_) {
    for (MPI_Request& request : requests_) {
      MPI_Request_free(&request);
    }
  }
}

void MpiLane::start() {
  next_task_ = 0;
  resume();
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
  while (in_flight_.empty() && next_task_ < tasks_.size()) {
    run(tasks_[next_task_++]);
  }
}

void MpiLane::run(const Task& task) {
  for (const Segment& segment : task.segments) {
    std::memcpy(storage_.at(segment.to), storage_.at(segment.from), segment.bytes);
  }
  if (task.calls.empty()) {
    return;
  }
  if (!recorded_ && may_block_ && task.calls.size() == 1) {
    issue(task, CallMode::blocking);
    return;
  }
  in_flight_ = std::span(requests_).subspan(task.first_request, task.calls.size());
  if (recorded_) {
    check_mpi(MPI_Startall(static_cast<int>(in_flight_.size()), in_flight_.data()), "MPI_Startall");
  } else {
    issue(task, CallMode::nonblocking);
  }
}

void MpiLane::issue(const Task& task, CallMode mode) {
  std::size_t request = task.first_request;
  for (const Call& call : task.calls) {
    calls_.issue(call, storage_, comm_, mode, requests_[request++]);
  }
}

}  // namespace collbench
