#include "collbench/backends/nccl/device_script.hpp"

#include <utility>

namespace collbench {

DeviceScript::DeviceScript(const Plan& plan, std::vector<cudaStream_t> streams,
                           ComputeLane* compute, const Timeline& timeline)
    : script_(plan.script), streams_(std::move(streams)), compute_(compute), timeline_(timeline) {
  for (std::size_t stream = 1; stream < streams_.size(); ++stream) {
    side_streams_.push_back(stream);
  }
  if (compute != nullptr) {
    side_streams_.push_back(kComputeStream);
  }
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

void DeviceScript::enqueue(const std::function<void(const Issue&)>& issue) const {
  auto next_mark = marks_.begin();
  auto next_end = compute_ends_.begin();
  std::ranges::for_each(side_streams_, [&](std::size_t side) { wait({side, 0}); });
  for (const Instruction& instruction : script_) {
    if (const auto* const actions = std::get_if<Issue>(&instruction)) {
      issue(*actions);
    } else if (const auto* const work = std::get_if<Compute>(&instruction)) {
      const auto range = timeline_.range(Phase::compute);
      record_event(*next_end++, compute_->stream());
      compute_->enqueue(work->slices);
      record_event(*next_end++, compute_->stream());
    } else if (const auto* const order = std::get_if<StreamWait>(&instruction)) {
      wait(*order);
    } else {
      record_event(*next_mark++, streams_.front());
    }
  }
  std::ranges::for_each(side_streams_, [&](std::size_t side) { wait({0, side}); });
}

// A wait takes the event as it is when the wait is made, so one event serves them all.
void DeviceScript::wait(StreamWait order) const {
  const auto stream_of = [&](std::size_t stream) {
    return stream == kComputeStream ? compute_->stream() : streams_[stream];
  };
  order_streams(stream_of(order.awaited), order_, stream_of(order.waiter));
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
