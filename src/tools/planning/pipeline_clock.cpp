#include "collbench/tools/planning/pipeline_clock.hpp"

#include <algorithm>
#include <limits>
#include <stdexcept>
#include <utility>

namespace collbench {
namespace {

using Clocks = TimedPass::Clocks;

std::size_t clock_of(std::size_t stream) {
  return stream == kComputeStream ? kScheduleStreams : stream;
}

Clocks after(const TimedPass::Stretch& stretch, const Clocks& before) {
  Clocks clocks{};
  for (std::size_t to = 0; to < clocks.size(); ++to) {
    for (std::size_t from = 0; from < clocks.size(); ++from) {
      clocks[to] = std::max(clocks[to], before[from] + stretch.delay[to][from]);
    }
  }
  return clocks;
}

class PipelineRun {
 public:
  PipelineRun(std::span<const TimedStage> stages, int ranks_in_a_stage)
      : stages_(stages), states_(stages.size()), ranks_in_a_stage_(ranks_in_a_stage) {}

  double end_us() {
    for (bool has_moved = true; std::exchange(has_moved, false);) {
      for (std::size_t stage = 0; stage < stages_.size(); ++stage) {
        while (!is_done(stage) && move_on(stage)) {
          has_moved = true;
        }
      }
    }
    double end_us = 0;
    for (std::size_t stage = 0; stage < stages_.size(); ++stage) {
      if (!is_done(stage)) {
        throw std::logic_error("the pipeline's schedule deadlocks");
      }
      end_us = std::max(end_us, std::ranges::max(states_[stage].clocks));
    }
    return end_us;
  }

 private:
  // The times at which one stage posted its sends to another, or its receives from it.
  using Posts = std::vector<double>;

  struct StageState {
    Clocks clocks{};
    std::size_t turn = 0;  // In the stage's order.
    std::size_t stretch = 0;
    // For each message of the exchange that it is in: its peer's posts, and which of them it meets.
    std::vector<std::pair<const Posts*, std::size_t>> awaited;
    // Its receives and its sends, for the next stage and then for the previous one. The last stage
    // is followed by the first.
    std::array<std::array<Posts, 2>, 2> posts;
  };

  bool is_done(std::size_t stage) const {
    return states_[stage].turn == stages_[stage].order.size();
  }

  std::size_t side_of(std::size_t stage, std::size_t peer) const {
    return peer == stage + 1 || (peer == 0 && stage + 1 == stages_.size()) ? 0 : 1;
  }

  void post(std::size_t stage, const TimedPass::Stretch& stretch) {
    StageState& state = states_[stage];
    for (const Operation& message : stretch.messages) {
      const auto peer = static_cast<std::size_t>(message.root / ranks_in_a_stage_);
      const std::size_t sends = message.collective == CollectiveId::send ? 1 : 0;
      Posts& own = state.posts.at(side_of(stage, peer)).at(sends);
      state.awaited.emplace_back(&states_[peer].posts.at(side_of(peer, stage)).at(1 - sends),
                                 own.size());
      own.push_back(state.clocks[stretch.stream]);
    }
  }

  // Runs a stretch up to its exchange, or ends that exchange. False if a peer has yet to reach it.
  bool move_on(std::size_t stage) {
    StageState& state = states_[stage];
    const auto& stretches = stages_[stage].passes[stages_[stage].order[state.turn]].stretches();
    const TimedPass::Stretch& stretch = stretches[state.stretch];
    if (state.awaited.empty()) {
      state.clocks = after(stretch, state.clocks);
      post(stage, stretch);
      if (stretch.messages.empty()) {
        state.stretch = 0;
        ++state.turn;
      }
      return true;
    }
    double start_us = state.clocks[stretch.stream];
    for (const auto& [posts, number] : state.awaited) {
      if (number >= posts->size()) {
        return false;
      }
      start_us = std::max(start_us, (*posts)[number]);
    }
    state.clocks[stretch.stream] = start_us + stretch.exchange_us;
    state.awaited.clear();
    ++state.stretch;
    return true;
  }

  std::span<const TimedStage> stages_;
  std::vector<StageState> states_;
  int ranks_in_a_stage_;
};

}  // namespace

TimedPass::TimedPass() {
  start_stretch();
}

// At first each clock depends on itself alone.
void TimedPass::start_stretch() {
  auto& delay = stretches_.emplace_back().delay;
  for (std::size_t clock = 0; clock < kClocks; ++clock) {
    delay[clock].fill(-std::numeric_limits<double>::infinity());
    delay[clock][clock] = 0;
  }
}

void TimedPass::work(std::size_t stream, double time_us) {
  for (double& delay : stretches_.back().delay.at(clock_of(stream))) {
    delay += time_us;
  }
}

void TimedPass::wait(StreamWait order) {
  auto& delay = stretches_.back().delay;
  Clocks& waiter = delay.at(clock_of(order.waiter));
  std::ranges::transform(waiter, delay.at(clock_of(order.awaited)), waiter.begin(),
                         [](double own, double other) { return std::max(own, other); });
}

void TimedPass::exchange(std::size_t stream, double time_us, std::span<const Operation> messages) {
  Stretch& last = stretches_.back();
  last.messages = messages;
  last.stream = stream;
  last.exchange_us = time_us;
  start_stretch();
}

double end_of_step(std::span<const TimedStage> stages, int ranks_in_a_stage) {
  return PipelineRun(stages, ranks_in_a_stage).end_us();
}

}  // namespace collbench
