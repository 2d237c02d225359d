#include "collbench/backends/nccl/device_script.hpp"

#include <utility>

namespace collbench {

DeviceScript::DeviceScript(const Plan& plan, cudaStream_t main, ComputeLane* compute,
                           const Timeline& timeline)
    : script_(plan.script), main_(main), compute_(compute), timeline_(timeline) {
  for (const Instruction& instruction : script_) {
    if (const auto* const work = std::get_if<Compute>(&instruction)) {
      compute->warm_up(work->slices);
      compute_ends_.push_back(make_event());
      compute_ends_.push_back(make_event());
    } else if (std::holds_alternative<Mark>(instruction)) {
      marks_.push_back(make_event());
    }
  }
}

void DeviceScript::enqueue(const std::function<void(ActionRange)>& issue) const {
  auto next_mark = marks_.begin();
  auto next_end = compute_ends_.begin();
  wait(Wait::for_communication);
  for (const Instruction& instruction : script_) {
    if (const auto* const actions = std::get_if<Issue>(&instruction)) {
      issue(actions->actions);
    } else if (const auto* const work = std::get_if<Compute>(&instruction)) {
      const auto range = timeline_.range(Phase::compute);
      record_event(*next_end++, compute_->stream());
      compute_->enqueue(work->slices);
      record_event(*next_end++, compute_->stream());
    } else if (const auto* const side = std::get_if<Wait>(&instruction)) {
      wait(*side);
    } else {
      record_event(*next_mark++, main_);
    }
  }
  wait(Wait::for_compute);
}

// A wait takes the event as it is when the wait is made, so one event serves them all.
void DeviceScript::wait(Wait side) const {
  if (compute_ == nullptr) {
    return;
  }
  side == Wait::for_compute ? order_streams(compute_->stream(), order_, main_)
                            : order_streams(main_, order_, compute_->stream());
}

double DeviceScript::compute_us() const {
  double total_us = 0;
  for (std::size_t start = 0; start < compute_ends_.size(); start += 2) {
    total_us += microseconds_between(compute_ends_[start], compute_ends_[start + 1]);
  }
  return total_us;
}

// Adds up the intervals between marks. CUDA gives times as floats, which would have too few digits
// for a short call late in a long step if measured from the start.
std::vector<double> DeviceScript::marks_us(const Event& start) const {
  const Event* last = &start;
  double time_us = 0;
  return mapped(marks_, [&](const Event& mark) {
    return time_us += microseconds_between(*std::exchange(last, &mark), mark);
  });
}

}  // namespace collbench
