// The order of torchtitan's passes: gradient accumulation, 1F1B, or interleaved 1F1B.
#include <algorithm>
#include <optional>

#include "collbench/sources/parallel/stage_exchanges.hpp"
#include "collbench/sources/parallel/torchtitan.hpp"

namespace collbench::titan {
namespace {

class Pipeline {
 public:
  Pipeline(const Rank& rank, RankSchedule& schedule)
      : schedule_(schedule),
        exchanges_(rank.job, rank.number, rank.activation,
                   {kSendActivation, kSendGradient, kReceiveActivation, kReceiveGradient}) {}

  void run(std::size_t pass) { schedule_.order.push_back(pass); }
  void exchange(int messages) { exchanges_.run(schedule_, messages); }

 private:
  RankSchedule& schedule_;
  StageExchanges exchanges_;
};

int place_in_pipeline(const Rank& rank) {
  return rank.number / rank.job.ranks_in_a_stage();
}

// FSDP gathers and reduces for every microbatch, and DDP reduces for every one.
void accumulate_gradients(const Rank& rank, const Stage& stage, RankSchedule& schedule) {
  const std::array passes{schedule.add(forward_pass(rank, stage, true)),
                          schedule.add(backward_pass(rank, stage))};
  for (std::uint64_t microbatch = 0; microbatch < rank.job.microbatches; ++microbatch) {
    append(schedule.order, passes);
  }
}

void one_forward_one_backward(const Rank& rank, const Stage& stage, RankSchedule& schedule) {
  const int place = place_in_pipeline(rank);
  const int possible = (place > 0 ? kReceiveActivation | kSendGradient : 0) |
                       (place + 1 < rank.job.pp ? kSendActivation | kReceiveGradient : 0);
  const std::size_t first_forward = schedule.add(forward_pass(rank, stage, true));
  const std::size_t forward = schedule.add(forward_pass(rank, stage, false));
  const std::size_t backward = schedule.add(backward_pass(rank, stage));
  Pipeline pipeline(rank, schedule);
  const auto exchange = [&](int messages) { pipeline.exchange(messages & possible); };

  const auto warm_up = static_cast<std::uint64_t>(rank.job.pp - place - 1);
  for (std::uint64_t microbatch = 0; microbatch < rank.job.microbatches; ++microbatch) {
    exchange(kReceiveActivation | (microbatch > warm_up ? kSendGradient : 0));
    pipeline.run(microbatch == 0 ? first_forward : forward);
    exchange(kSendActivation | (microbatch >= warm_up ? kReceiveGradient : 0));
    if (microbatch >= warm_up) {
      pipeline.run(backward);
    }
  }
  exchange(kSendGradient);
  for (std::uint64_t microbatch = 0; microbatch < warm_up; ++microbatch) {
    exchange(kReceiveGradient);
    pipeline.run(backward);
    exchange(kSendGradient);
  }
  pipeline.run(schedule.add(reduce_pass(rank, stage)));
}

// An interleaved schedule as ticks in which all ranks go forward, or all backward, by turns.
class Ticks {
 public:
  explicit Ticks(const ParallelJob& job)
      : ranks_(job.pp),
        stages_(job.virtual_stages),
        microbatches_(static_cast<int>(job.microbatches)),
        round_(microbatches_ / (microbatches_ / ranks_)) {}

  static bool is_forward(int tick) { return tick % 2 == 0; }
  int count() const { return 2 * (first_backward(0) + stages_ * microbatches_); }

  // The stage that this place of the pipeline runs, counted along the model.
  std::optional<int> stage_at(int place, int tick) const {
    const int pass = tick / 2 - (is_forward(tick) ? place : first_backward(place));
    if (pass < 0 || pass >= stages_ * microbatches_) {
      return std::nullopt;
    }
    const int own = pass / round_ % stages_;
    return (is_forward(tick) ? own : stages_ - 1 - own) * ranks_ + place;
  }

  int messages_after(int place, int tick) const {
    if (is_forward(tick)) {
      return (sends_after(place, tick) ? kSendActivation : 0) |
             (sends_after(place - 1, tick) ? kReceiveActivation : 0);
    }
    return (sends_after(place, tick) ? kSendGradient : 0) |
           (sends_after(place + 1, tick) ? kReceiveGradient : 0);
  }

 private:
  bool sends_after(int place, int tick) const {
    const auto stage = stage_at((place + ranks_) % ranks_, tick);
    return stage && *stage != (is_forward(tick) ? stages_ * ranks_ - 1 : 0);
  }

  int first_backward(int place) const { return (stages_ - 1) * round_ + 2 * (ranks_ - 1) - place; }

  int ranks_;
  int stages_;
  int microbatches_;
  int round_;  // The microbatches that a rank takes through one of its stages before the next.
};

// Which of the rank's own stages each of its passes goes through.
std::vector<std::size_t> stages_in_order(const Rank& rank, const Ticks& ticks) {
  return present_in(numbers_below(ticks.count()), [&](int tick) {
    const auto stage = ticks.stage_at(place_in_pipeline(rank), tick);
    return stage ? std::optional(static_cast<std::size_t>(*stage / rank.job.pp)) : std::nullopt;
  });
}

// For each pass, its stage and the next different ones, which the schedule wants gathered by then.
std::vector<std::vector<std::size_t>> stages_wanted(const std::vector<std::size_t>& order) {
  std::vector<std::vector<std::size_t>> wanted(order.size());
  std::vector<std::size_t> next;
  for (std::size_t pass = order.size(); pass-- > 0;) {
    std::erase(next, order[pass]);
    next.insert(next.begin(), order[pass]);
    next.resize(std::min(next.size(), kGatheredStages));
    wanted[pass] = next;
  }
  return wanted;
}

struct StagePasses {
  std::size_t gather = 0;
  std::size_t forward = 0;
  std::size_t backward = 0;
  std::size_t reduce = 0;
  std::uint64_t backwards_left = 0;
  bool is_awaited = false;
};

// PyTorch posts each receive early and waits for it only where it is used. Here an exchange holds
// up the rank, which in that order would make neighbours take turns. So each receive is posted in
// the tick of its send, together with the rank's own send.
void interleave(const Rank& rank, const std::vector<Stage>& stages, RankSchedule& schedule) {
  auto own = mapped(stages, [&](const Stage& stage) {
    return StagePasses{schedule.add(gather_pass(rank, stage)),
                       schedule.add(forward_pass(rank, stage, false)),
                       schedule.add(backward_pass(rank, stage)),
                       schedule.add(reduce_pass(rank, stage)), rank.job.microbatches};
  });
  const std::size_t await_gathers = schedule.add({{StreamWait{kComputeStream, kParameterStream}}});
  const int place = place_in_pipeline(rank);
  const Ticks ticks(rank.job);
  const auto wanted = stages_wanted(stages_in_order(rank, ticks));
  Pipeline pipeline(rank, schedule);
  std::size_t pass = 0;
  for (int tick = 0; tick < ticks.count(); ++tick) {
    const bool is_forward = Ticks::is_forward(tick);
    StagePasses* current = nullptr;
    if (ticks.stage_at(place, tick)) {
      current = &own[wanted[pass].front()];
      for (const std::size_t stage : wanted[pass]) {
        if (pass == 0 || std::ranges::count(wanted[pass - 1], stage) == 0) {
          pipeline.run(own[stage].gather);
          own[stage].is_awaited = false;
        }
        // The wait comes before the later stages' gathers, so that it does not cover them.
        if (!std::exchange(current->is_awaited, true)) {
          pipeline.run(await_gathers);
        }
      }
      pipeline.run(is_forward ? current->forward : current->backward);
      ++pass;
    }
    pipeline.exchange(ticks.messages_after(place, tick));
    if (current != nullptr && !is_forward && --current->backwards_left == 0) {
      pipeline.run(current->reduce);
    }
  }
}

}  // namespace

RankSchedule schedule_of(const Transformer& model, const ParallelJob& job, int number) {
  const Rank rank(model, job, number);
  const auto stages = mapped(numbers_below(job.virtual_stages), [&](int own) {
    return stage_of(rank, own * job.pp + place_in_pipeline(rank));
  });
  RankSchedule schedule;
  schedule.resident_bytes = resident_bytes(rank, stages);
  if (job.pp == 1) {
    accumulate_gradients(rank, stages.front(), schedule);
  } else if (job.virtual_stages == 1) {
    one_forward_one_backward(rank, stages.front(), schedule);
  } else {
    interleave(rank, stages, schedule);
  }
  return schedule;
}

}  // namespace collbench::titan
