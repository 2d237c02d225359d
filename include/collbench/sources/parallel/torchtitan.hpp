// The parts of torchtitan's step, as in its version 0.2.2 on PyTorch 2.10. docs/torchtitan.md has
// the rules.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "collbench/sources/parallel/layer_work.hpp"

namespace collbench::titan {

// torchtitan parallelises each of its models with code of its own.
enum class Design : std::uint8_t { llama3, llama4, qwen3, deepseek_v3, gpt_oss };

Design design_of(const Transformer& model);
std::string_view name_of(Design design);
bool ties_embeddings(const Transformer& model);  // Only its qwen3 model can.

// The ranks over which FSDP shards a dense weight, and a rank's own experts.
int shards_of(const ParallelJob& job);
int expert_shards_of(const ParallelJob& job);
bool uses_ddp(const ParallelJob& job);
// FSDP cuts each expert's rows if some of its ranks would otherwise get no expert.
bool cuts_within_experts(const Transformer& model, const ParallelJob& job);

// One rank's groups, and the sizes that all its layers have in common.
struct Rank {
  Rank(const Transformer& model, const ParallelJob& job, int number);

  const Transformer& model;
  const ParallelJob& job;
  int number;
  StridedGroup tensor;
  StridedGroup context;
  StridedGroup shards;
  StridedGroup replicas;
  StridedGroup experts;
  StridedGroup expert_shards;
  std::uint64_t activation;       // The elements that it holds between layers.
  std::uint64_t keys_and_values;  // Its elements of one layer's.
  double expert_load = 1;         // The rows that it receives, over the mean.
  TensorSize dispatch;
  TensorSize combine;
  TensorSize ring_shift;  // Of the gradients of the keys and values.

  // Its part of a dimension that tensor parallelism cuts.
  std::uint64_t part_of(std::uint64_t count) const;
  bool is_sharded() const { return shards.size > 1; }
  // Whether DTensor feeds a shared expert's partial gradient to a product with that many other
  // elements by a reduce-scatter and an all-to-all, and not by an all-reduce.
  bool scatters_gradient(std::uint64_t other_elements) const;
};

// The weights that FSDP gathers together.
struct Unit {
  const StridedGroup* group = nullptr;
  std::vector<std::uint64_t> shards;  // Padded, in the order in which the forward pass uses them.
  // For the gradients of which each rank of a tensor group has only a partial sum.
  std::vector<Operation> sums;

  bool is_gathered() const { return !shards.empty() && group->size > 1; }
};

// The embedding, a layer, or the last norm with the output.
struct Block {
  enum class Kind : std::uint8_t { embedding, layer, head };

  Kind kind;
  std::uint64_t layer = 0;
  Unit weights;
  Unit experts;  // Empty without expert parallelism, when they are among the other weights.
};

using Stage = std::vector<Block>;

Stage stage_of(const Rank& rank, int stage);

// A pass that is being written, and how far FSDP has come with each unit in it.
class ShardedPass {
 public:
  enum class Duty : std::uint8_t { nothing, gathers, gathers_and_reduces };

  ShardedPass(const Rank& rank, Duty duty) : rank(rank), duty_(duty) {}

  void keep(const Unit& unit) { has_arrived_[&unit] = true; }  // It is still gathered.
  void prefetch(const Unit& unit);
  void use(const Unit& unit);
  void reduce(const Unit& unit);
  void await_reductions();

  const Rank& rank;
  Pass pass;

 private:
  Communication gather_of(const Unit& unit) const;
  void await_parameters();

  Duty duty_;
  std::map<const Unit*, bool> has_arrived_;  // Of the units whose gather has been issued.
  std::vector<const Unit*> under_way_;
};

// A block's calls and arithmetic. Its own weights must be gathered; its experts need not be.
void write_forward(ShardedPass& out, const Block& block);
void write_backward(ShardedPass& out, const Block& block);

Pass forward_pass(const Rank& rank, const Stage& stage, bool gathers);
// In a pipeline it neither gathers nor reduces, which the next two do for a whole stage.
Pass backward_pass(const Rank& rank, const Stage& stage);
Pass gather_pass(const Rank& rank, const Stage& stage);
Pass reduce_pass(const Rank& rank, const Stage& stage);

// An interleaved pipeline keeps the weights of this many of a rank's stages gathered.
inline constexpr std::size_t kGatheredStages = 3;

double kept_bytes(const Rank& rank, const Stage& stage);
double resident_bytes(const Rank& rank, const std::vector<Stage>& stages);

RankSchedule schedule_of(const Transformer& model, const ParallelJob& job, int number);

}  // namespace collbench::titan
