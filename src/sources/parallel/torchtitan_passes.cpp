// A stage's passes in torchtitan: where FSDP gathers and reduces, or DDP all-reduces.
#include <utility>

#include "collbench/sources/parallel/torchtitan.hpp"

namespace collbench::titan {
namespace {

using Duty = ShardedPass::Duty;

std::vector<Operation> call_for_each(const StridedGroup& group, CollectiveId collective,
                                     DType dtype, const std::vector<std::uint64_t>& counts) {
  return mapped(counts,
                [&](std::uint64_t count) { return group.operation(collective, dtype, count); });
}

// DDP fills its buckets in the order in which the gradients become ready.
class Buckets {
 public:
  explicit Buckets(ShardedPass& out) : out_(out) {}

  void add(const Block& block) {
    const Transformer& model = out_.rank.model;
    std::vector<std::uint64_t> gradients = block.weights.shards;
    if (block.kind == Block::Kind::head && ties_embeddings(model)) {
      gradients.pop_back();
    }
    for (; !gradients.empty(); gradients.pop_back()) {
      open_.push_back(gradients.back());
      if (sum_of(open_) * sizeof(float) >= kBucketBytes) {
        launch();
      }
    }
    if (block.kind == Block::Kind::embedding) {
      launch();
    }
  }

 private:
  static constexpr std::uint64_t kBucketBytes = 100U << 20U;

  void launch() {
    out_.pass.start({Parallelism::dp,
                     call_for_each(out_.rank.replicas, CollectiveId::allreduce, DType::float32,
                                   std::exchange(open_, {})),
                     kParameterStream, Copies::in_and_out});
  }

  ShardedPass& out_;
  std::vector<std::uint64_t> open_;
};

// Only a layer also asks for its neighbour's experts.
void prefetch_neighbour(ShardedPass& out, const Block& block, const Block& neighbour) {
  out.prefetch(neighbour.weights);
  if (block.kind == Block::Kind::layer) {
    out.prefetch(neighbour.experts);
  }
}

}  // namespace

Communication ShardedPass::gather_of(const Unit& unit) const {
  return {Parallelism::fsdp,
          call_for_each(*unit.group, CollectiveId::allgather, rank.job.dtype, unit.shards),
          kParameterStream, Copies::in_and_out};
}

void ShardedPass::await_parameters() {
  pass.await(kParameterStream);
  for (const Unit* const unit : std::exchange(under_way_, {})) {
    has_arrived_[unit] = true;
  }
}

void ShardedPass::prefetch(const Unit& unit) {
  if (duty_ != Duty::nothing && unit.is_gathered() && has_arrived_.emplace(&unit, false).second) {
    pass.start(gather_of(unit));
    under_way_.push_back(&unit);
  }
}

// The host runs ahead of the GPU, so a gather that was not prefetched still starts as soon as the
// unit before it has arrived, and runs beside that unit's compute.
void ShardedPass::use(const Unit& unit) {
  if (duty_ == Duty::nothing || !unit.is_gathered()) {
    return;
  }
  if (has_arrived_.empty()) {
    prefetch(unit);
  } else if (has_arrived_.emplace(&unit, false).second) {
    pass.events.emplace_back(gather_of(unit));
    under_way_.push_back(&unit);
  }
  if (!has_arrived_[&unit]) {
    await_parameters();
    pass.events.emplace_back(StreamWait{kParameterStream, kComputeStream});
  }
}

void ShardedPass::reduce(const Unit& unit) {
  if (duty_ != Duty::gathers_and_reduces || !rank.is_sharded() || unit.shards.empty()) {
    return;
  }
  for (const Operation& sum : unit.sums) {
    pass.call(Parallelism::tp, sum);
  }
  // FSDP waits here for its previous reduce-scatter, and the next block is about to wait for its
  // weights. Any later, that wait would cover this reduce-scatter too. The experts are reduced in
  // the middle of a layer, where it would be too early.
  if (unit.group == &rank.shards) {
    await_parameters();
  }
  pass.start({Parallelism::fsdp,
              call_for_each(*unit.group, CollectiveId::reducescatter, DType::float32, unit.shards),
              kParameterStream, Copies::in});
  if (rank.job.dp > 1) {
    pass.events.emplace_back(StreamWait{kReplicaStream, kParameterStream});
    pass.start(
        {Parallelism::dp,
         {rank.replicas.operation(CollectiveId::allreduce, DType::float32, sum_of(unit.shards))},
         kReplicaStream});
  }
}

void ShardedPass::await_reductions() {
  if (duty_ == Duty::gathers_and_reduces) {
    pass.await(kParameterStream);
    pass.await(kReplicaStream);
  }
}

// With expert parallelism the host waits for the token counts and cannot run ahead, so torchtitan
// prefetches explicitly.
Pass forward_pass(const Rank& rank, const Stage& stage, bool gathers) {
  ShardedPass out(rank, gathers ? Duty::gathers : Duty::nothing);
  for (std::size_t place = 0; place < stage.size(); ++place) {
    out.use(stage[place].weights);
    if (rank.job.ep > 1 && place + 1 < stage.size()) {
      prefetch_neighbour(out, stage[place], stage[place + 1]);
    }
    write_forward(out, stage[place]);
  }
  out.pass.kept_bytes = kept_bytes(rank, stage);
  return std::move(out.pass);
}

Pass backward_pass(const Rank& rank, const Stage& stage) {
  ShardedPass out(rank, rank.job.pp > 1 ? Duty::nothing : Duty::gathers_and_reduces);
  Buckets buckets(out);
  out.keep(stage.back().weights);
  for (std::size_t place = stage.size(); place-- > 0;) {
    const Block& block = stage[place];
    out.use(block.weights);
    if (place > 0) {
      prefetch_neighbour(out, block, stage[place - 1]);
    }
    write_backward(out, block);
    out.reduce(block.weights);
    if (uses_ddp(rank.job)) {
      buckets.add(block);
    }
  }
  out.await_reductions();
  out.pass.kept_bytes = -kept_bytes(rank, stage);
  return std::move(out.pass);
}

Pass gather_pass(const Rank& rank, const Stage& stage) {
  ShardedPass out(rank, Duty::gathers);
  for (const Block& block : stage) {
    out.prefetch(block.weights);
    out.prefetch(block.experts);
  }
  return std::move(out.pass);
}

Pass reduce_pass(const Rank& rank, const Stage& stage) {
  ShardedPass out(rank, Duty::gathers_and_reduces);
  for (const Block& block : stage) {
    out.reduce(block.weights);
    out.reduce(block.experts);
  }
  out.await_reductions();
  return std::move(out.pass);
}

}  // namespace collbench::titan
