// Megatron's two pipeline schedules: one forward, one backward (1F1B), and its interleaved form.
#include <algorithm>
#include <array>
#include <optional>

#include "collbench/sources/parallel/megatron_step.hpp"
#include "collbench/sources/parallel/stage_exchanges.hpp"

namespace collbench::megatron {
namespace {

// A chunk's passes, as indices into the schedule.
struct ChunkPasses {
  std::size_t forward = 0;
  std::size_t backward = 0;
};

class Pipeline {
 public:
  explicit Pipeline(const Rank& rank)
      : rank_(rank),
        job_(rank.job),
        is_first_(rank.stage == 0),
        is_last_(rank.stage == job_.pp - 1),
        microbatches_(static_cast<int>(job_.microbatches)),
        exchanges_(job_, rank.number, rank.own_tokens() * rank.model.hidden,
                   {kSendGradient, kReceiveActivation, kSendActivation, kReceiveGradient}) {}

  RankSchedule build() {
    for (int chunk = 0; chunk < job_.virtual_stages; ++chunk) {
      add_chunk(chunk * job_.pp + rank_.stage);
    }
    if (job_.virtual_stages > 1) {
      run_interleaved();
    } else {
      run_one_chunk();
    }
    for (int chunk = 0; chunk < job_.virtual_stages; ++chunk) {
      reduce(chunk);
    }
    run(schedule_.add(end_of_step(rank_, chunks_)));
    schedule_.resident_bytes += recomputed_bytes_;
    return std::move(schedule_);
  }

 private:
  // All dense layers are alike, and so are all layers of experts.
  const Module& layer_like(std::uint64_t layer) {
    std::optional<Module>& known = layers_.at(rank_.model.has_experts(layer) ? 1 : 0);
    if (!known) {
      known = transformer_layer(rank_, layer);
      if (job_.recomputes) {
        const double whole =
            activation_bytes(rank_.model, job_, layer, rank_.splits_sequence).whole;
        recomputed_bytes_ = std::max(recomputed_bytes_, whole);
      }
    }
    return *known;
  }

  void add_chunk(int stage) {
    const Module before = stage == 0 ? embedding(rank_) : Module{};
    const Module after = stage == job_.pp * job_.virtual_stages - 1 ? head(rank_) : Module{};
    std::vector parts{&before};
    const LayerRange range = layers_of_stage(rank_.model, job_, stage);
    for (std::uint64_t layer = range.first; layer < range.end; ++layer) {
      parts.push_back(&layer_like(layer));
    }
    parts.push_back(&after);
    Chunk& chunk = chunks_.emplace_back(Chunk{chain_of(parts)});
    chunk.buckets = buckets_of(rank_, chunk.module, stage == 0);
    passes_.push_back({schedule_.add(as_pass(rank_, chunk.module.forward)),
                       schedule_.add(as_pass(rank_, chunk.module.backward))});
    awaits_reduction_.push_back(job_.overlap_grad_reduce);
    schedule_.resident_bytes += state_bytes(rank_, chunk);
  }

  void run(std::size_t pass) { schedule_.order.push_back(pass); }
  void forward(int chunk) { run(passes_[static_cast<std::size_t>(chunk)].forward); }
  void backward(int chunk) { run(passes_[static_cast<std::size_t>(chunk)].backward); }

  // Starts the chunk's overlapped reductions, unless they have started.
  void reduce(int chunk) {
    const auto index = static_cast<std::size_t>(chunk);
    if (awaits_reduction_[index]) {
      awaits_reduction_[index] = false;
      run(schedule_.add(start_reductions(rank_, chunks_[index])));
    }
  }

  void exchange(int messages) { exchanges_.run(schedule_, messages); }

  void run_one_chunk() {
    const int possible = (is_first_ ? 0 : kSendGradient | kReceiveActivation) |
                         (is_last_ ? 0 : kSendActivation | kReceiveGradient);
    const int warm_up = std::min(job_.pp - rank_.stage - 1, microbatches_);
    const int steady = microbatches_ - warm_up;
    for (int turn = 0; turn < warm_up; ++turn) {
      exchange(possible & kReceiveActivation);
      forward(0);
      exchange(possible & kSendActivation);
    }
    exchange(steady > 0 ? possible & kReceiveActivation : 0);
    for (int turn = 0; turn < microbatches_; ++turn) {
      if (turn < steady) {
        forward(0);
      }
      exchange(possible & (kReceiveGradient | (turn < steady ? kSendActivation : 0)));
      // Only the first stage reduces during its last backward pass. The others first send on.
      if (is_first_ && job_.overlap_grad_reduce && turn + 1 == microbatches_) {
        awaits_reduction_[0] = false;
        run(schedule_.add(as_pass(rank_, chunks_[0].module.backward, chunks_[0].buckets)));
      } else {
        backward(0);
      }
      exchange(possible & (kSendGradient | (turn + 1 < steady ? kReceiveActivation : 0)));
    }
  }

  // A turn is one microbatch in one chunk. Each `pp` microbatches go through every chunk before the
  // next ones start. Backward, the same turns go through the chunks in reverse.
  int turns() const { return microbatches_ * job_.virtual_stages; }
  int chunk_of(int turn) const { return turn / job_.pp % job_.virtual_stages; }
  int backward_chunk_of(int turn) const { return job_.virtual_stages - 1 - chunk_of(turn); }

  // What follows a turn in one direction. The rank that leads in that direction gets the output of
  // the one that trails, which is pp - 1 turns behind and has none after its final chunk.
  int messages_after(int turn, bool leads, bool trails, int send, int receive) const {
    const auto goes_on = [&](int of_turn) {
      return of_turn >= 0 && chunk_of(of_turn) + 1 < job_.virtual_stages;
    };
    const bool receives = turn + 1 < turns() && (!leads || goes_on(turn - job_.pp + 1));
    return (!trails || goes_on(turn) ? send : 0) | (receives ? receive : 0);
  }

  int forward_turn(int turn) {
    forward(chunk_of(turn));
    return messages_after(turn, is_first_, is_last_, kSendActivation, kReceiveActivation);
  }

  // A chunk's reduction is put off by as many turns as the rank is ahead of the first stage, so
  // that all stages reduce at the same time.
  int backward_turn(int turn) {
    backward(backward_chunk_of(turn));
    const int aligned = turn - rank_.stage;
    if (aligned >= turns() - job_.pp * job_.virtual_stages && aligned % job_.pp == job_.pp - 1) {
      reduce(backward_chunk_of(aligned));
    }
    return messages_after(turn, is_last_, is_first_, kSendGradient, kReceiveGradient);
  }

  void run_interleaved() {
    const int warm_up =
        std::min(2 * (job_.pp - rank_.stage - 1) + (job_.virtual_stages - 1) * job_.pp, turns());
    const int steady = turns() - warm_up;
    const int first_gradient = is_last_ ? 0 : kReceiveGradient;
    exchange(is_first_ ? 0 : kReceiveActivation);
    for (int turn = 0; turn < warm_up; ++turn) {
      exchange(forward_turn(turn) | (turn + 1 == warm_up && steady > 0 ? first_gradient : 0));
    }
    exchange(steady == 0 ? first_gradient : 0);
    for (int turn = 0; turn < turns(); ++turn) {
      const int after_forward = turn < steady ? forward_turn(warm_up + turn) : 0;
      exchange(after_forward | backward_turn(turn));
    }
  }

  const Rank& rank_;
  const ParallelJob& job_;
  bool is_first_;
  bool is_last_;
  int microbatches_;
  std::array<std::optional<Module>, 2> layers_;
  double recomputed_bytes_ = 0;
  std::vector<Chunk> chunks_;
  std::vector<ChunkPasses> passes_;
  std::vector<bool> awaits_reduction_;
  StageExchanges exchanges_;
  RankSchedule schedule_;
};

}  // namespace

RankSchedule schedule(const Transformer& model, const ParallelJob& job, int number) {
  const Rank rank(model, job, number);
  return Pipeline(rank).build();
}

}  // namespace collbench::megatron
