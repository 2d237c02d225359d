#include "collbench/backends/mpi/host_script.hpp"

#include <algorithm>
#include <array>
#include <utility>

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

HostScript::HostScript(const Plan& plan, std::deque<MpiLane>& lanes, const MpiContext& context)
    : script_(plan.script), lanes_(lanes), context_(context), streams_(plan.streams) {
  marks_us_.reserve(plan.marks);
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    streams_[plan.lanes[lane].stream].lanes.push_back(&lanes[lane]);
  }
}

// This thread is the compute stream. The others move on whenever it polls or waits.
void HostScript::run() {
  restart();
  for (; compute_place_ < script_.size(); ++compute_place_) {
    const Instruction& instruction = script_[compute_place_];
    if (const auto* const work = std::get_if<Compute>(&instruction)) {
      advance();
      compute(work->slices);
    } else if (const auto* const wait = std::get_if<StreamWait>(&instruction);
               wait != nullptr && wait->waiter == kComputeStream) {
      wait_until_at(wait->awaited, compute_place_);
    }
  }
  finish_communication();
}

void HostScript::post() {
  restart();
  compute_place_ = script_.size();
  advance();
}

void HostScript::restart() {
  marks_us_.clear();
  for (StreamState& stream : streams_) {
    stream.place = 0;
  }
  compute_place_ = 0;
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

// Moves every stream on as far as that goes without waiting.
void HostScript::advance() {
  for (bool has_moved = true; std::exchange(has_moved, false);) {
    for (std::size_t stream = 0; stream < streams_.size(); ++stream) {
      for (; streams_[stream].place < script_.size() && passes(stream); ++streams_[stream].place) {
        has_moved = true;
      }
    }
  }
}

// Carries out the stream's instruction, and says whether it is done.
bool HostScript::passes(std::size_t stream) {
  StreamState& state = streams_[stream];
  const Instruction& instruction = script_[state.place];
  if (const auto* const issue = std::get_if<Issue>(&instruction);
      issue != nullptr && issue->stream == stream) {
    if (!state.is_issued) {
      std::ranges::for_each(lanes_, [&](MpiLane& lane) { lane.start_actions(issue->actions); });
      context_.group.world().progress().beat();
    }
    state.is_issued = std::ranges::any_of(state.lanes, &MpiLane::busy);
    return !state.is_issued;
  }
  if (const auto* const wait = std::get_if<StreamWait>(&instruction);
      wait != nullptr && wait->waiter == stream) {
    return state.place <=
           (wait->awaited == kComputeStream ? compute_place_ : streams_[wait->awaited].place);
  }
  if (stream == 0 && std::holds_alternative<Mark>(instruction)) {
    marks_us_.push_back(clock_.elapsed_us());
  }
  return true;
}

void HostScript::wait_until_at(std::size_t stream, std::size_t place) {
  for (advance(); streams_[stream].place < place; advance()) {
    make_progress(lanes_, context_.group.oversubscribed());
  }
}

void HostScript::finish_communication() {
  for (advance(); any_busy(lanes_); advance()) {
    make_progress(lanes_, context_.group.oversubscribed());
  }
}

}  // namespace collbench
