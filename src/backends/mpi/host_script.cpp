#include "collbench/backends/mpi/host_script.hpp"

#include <algorithm>
#include <array>

namespace collbench {
namespace {

// A slice takes about 0.1 us. Over TCP a poll takes several, so long compute is polled less often.
std::uint64_t slices_between_polls(std::uint64_t slices) {
  constexpr std::uint64_t kPolls = 32;
  return std::clamp<std::uint64_t>(slices / kPolls, 20, 1000);
}

// Multiplications and additions in registers, whose values stay near 1.
[[gnu::noinline]] void do_arithmetic(std::uint64_t slices) {
  constexpr std::uint64_t kRoundsInASlice = 64;
  // Volatile, or the compiler could work the result out or drop it.
  volatile double seed = 0.5;
  std::array<double, 8> values{};
  for (double& value : values) {
    value = seed;
  }
  for (std::uint64_t round = 0; round < slices * kRoundsInASlice; ++round) {
    for (double& value : values) {
      value = value * 0.999 + 0.001;
    }
  }
  for (const double value : values) {
    seed = value;
  }
}

}  // namespace

// The communication may run as far as the next wait. It cannot pass the compute that this thread is
// still doing, so a wait for compute needs nothing more.
void HostScript::run() {
  const auto is_wait = [](const Instruction& instruction) {
    return std::holds_alternative<Wait>(instruction);
  };
  restart();
  for (std::size_t next = 0; next < script_.size(); ++next) {
    const Instruction& instruction = script_[next];
    if (is_wait(instruction) && std::get<Wait>(instruction) == Wait::for_communication) {
      finish_communication();
    }
    released_ = std::max(released_, next + 1);
    if (const auto* const work = std::get_if<Compute>(&instruction)) {
      while (released_ < script_.size() && !is_wait(script_[released_])) {
        ++released_;
      }
      compute(work->slices);
    } else {
      advance();
    }
  }
  finish_communication();
}

void HostScript::post() {
  restart();
  released_ = script_.size();
  advance();
}

void HostScript::restart() {
  marks_us_.clear();
  released_ = started_ = 0;
  compute_us_ = 0;
  clock_.restart();
}

void HostScript::compute(std::uint64_t slices) {
  const auto range = context_.timeline.range(Phase::compute);
  const Stopwatch computing;
  for (const std::uint64_t stretch = slices_between_polls(slices); slices > stretch;
       slices -= stretch) {
    do_arithmetic(stretch);
    std::ranges::for_each(lanes_, &MpiLane::poll);
    advance();
    context_.group.world().progress().beat();
  }
  do_arithmetic(slices);
  compute_us_ += computing.elapsed_us();
}

// Starts what has been released, as far as that goes without waiting.
void HostScript::advance() {
  while (started_ < released_ && !any_busy(lanes_)) {
    const Instruction& instruction = script_[started_++];
    if (const auto* const issue = std::get_if<Issue>(&instruction)) {
      std::ranges::for_each(lanes_, [&](MpiLane& lane) { lane.start_actions(issue->actions); });
      context_.group.world().progress().beat();
    } else if (std::holds_alternative<Mark>(instruction)) {
      marks_us_.push_back(clock_.elapsed_us());
    }
  }
}

void HostScript::finish_communication() {
  for (advance(); any_busy(lanes_); advance()) {
    finish_all(lanes_, context_.group.oversubscribed());
  }
}

}  // namespace collbench
