// The jobs that Megatron accepts, and its flags for them.
#include <fmt/format.h>

#include <algorithm>

#include "collbench/sources/parallel/megatron_step.hpp"

namespace collbench {
namespace megatron {
namespace {

std::uint64_t expert_layers(const Transformer& model) {
  return static_cast<std::uint64_t>(std::ranges::count(model.experts.in_layer, true));
}

std::optional<Objection> objection_to_options(const Transformer& model, const ParallelJob& job) {
  if (job.fsdp > 1) {
    return Objection{
        "--fsdp is torchtitan's; for Megatron use --dp with --distributed-optimizer instead"};
  }
  if (job.dtype != DType::bfloat16 && job.dtype != DType::float16 && job.dtype != DType::float32) {
    return Objection{
        fmt::format("Megatron has no activations of {}; use -d bfloat16, float16 or float32",
                    info(job.dtype).name)};
  }
  if (model.learned_positions > 0 && job.sequence_length > model.learned_positions) {
    return Objection{
        fmt::format("a sequence of {0} tokens is longer than the model's {1} positions; use "
                    "--seq-len {1} or less",
                    job.sequence_length, model.learned_positions)};
  }
  return std::nullopt;
}

// Each rank of the ring takes two pieces of a sequence, which evens out causal attention.
std::optional<Objection> objection_to_cp(const Transformer& model, const ParallelJob& job) {
  if (job.cp == 1) {
    return std::nullopt;
  }
  if (model.has_sinks) {
    return Objection{"Transformer Engine's ring attention has no attention sinks", Parallelism::cp};
  }
  return unless_divides(job, Parallelism::cp, job.sequence_length, "tokens of a sequence", 2);
}

std::optional<Objection> objection_to_tp(const Transformer& model, const ParallelJob& job) {
  const auto tp = static_cast<std::uint64_t>(job.tp);
  const std::uint64_t with_experts = expert_layers(model);
  if (tp > 1 && with_experts > 0 && model.has_mlp_bias) {
    return Objection{"Megatron cannot split experts that have biases", Parallelism::tp};
  }
  // More ranks than key-value heads will do if each head has a whole number of them.
  const bool shares_heads = tp % model.key_value_heads == 0;
  const std::uint64_t projected = (model.heads + 2 * model.key_value_heads) * model.head_size;
  const std::uint64_t sequence = job.sequence_length / static_cast<std::uint64_t>(job.cp);
  // A count of 0 stands for something that this job does not split.
  const auto counts = std::to_array<std::pair<std::uint64_t, std::string_view>>(
      {{model.heads, "heads"},
       {shares_heads ? 0 : model.key_value_heads, "key-value heads"},
       {model.latent ? 0 : projected, "outputs of the query, key and value projection"},
       {with_experts < model.layers ? model.inner : 0, "inner units of an MLP"},
       {with_experts > 0 ? model.experts.inner : 0, "inner units of an expert"},
       {with_experts > 0 ? model.experts.shared_inner : 0, "inner units of the shared expert"},
       {job.sequence_parallel ? sequence : 0,
        job.cp > 1 ? "tokens that --cp leaves a rank of each sequence" : "tokens of a sequence"}});
  for (const auto& [count, what] : counts) {
    if (auto objection = unless_divides(job, Parallelism::tp, count, what)) {
      return objection;
    }
  }
  if (tp > 1 && with_experts > 0 && !job.sequence_parallel) {
    return Objection{"Megatron needs --sequence-parallel for experts under --tp; add it"};
  }
  return std::nullopt;
}

std::optional<Objection> objection_to_ep(const Transformer& model, const ParallelJob& job) {
  if (job.ep > 1 && expert_layers(model) == 0) {
    return Objection{"the model has no experts; drop --ep"};
  }
  if (auto objection = unless_divides(job, Parallelism::ep, model.experts.count, "experts")) {
    return objection;
  }
  return unless_divides(job, Parallelism::ep,
                        static_cast<std::uint64_t>(job.dp) * static_cast<std::uint64_t>(job.cp),
                        "ranks of --dp x --cp, among which Megatron places the experts");
}

std::optional<Objection> objection_to_microbatches(const Transformer& /*model*/,
                                                   const ParallelJob& job) {
  const auto pp = static_cast<std::uint64_t>(job.pp);
  if (job.virtual_stages == 1 || job.microbatches % pp == 0) {
    return std::nullopt;
  }
  const std::uint64_t fewer = job.microbatches / pp * pp;
  return Objection{fmt::format(
      "an interleaved pipeline needs a multiple of --pp {} microbatches; use --microbatches {}{}",
      pp, fewer > 0 ? fmt::format("{} or ", fewer) : "", fewer + pp)};
}

std::optional<Objection> objection(const Transformer& model, const ParallelJob& job) {
  for (const auto check : {objection_to_options, objection_to_cp, objection_to_tp,
                           objection_to_stages, objection_to_ep, objection_to_microbatches}) {
    if (auto found = check(model, job)) {
      return found;
    }
  }
  return std::nullopt;
}

// Such as "Et*3|(t*4|)*2t*3L": the embedding, each stage's layers, and the loss.
std::string uneven_layout(const Transformer& model, const ParallelJob& job) {
  const int stages = job.pp * job.virtual_stages;
  const auto layers = [&](int stage) {
    const LayerRange range = layers_of_stage(model, job, stage);
    return range.end - range.first;
  };
  return fmt::format("Et*{}|{}t*{}L", layers(0),
                     stages > 2 ? fmt::format("(t*{}|)*{}", layers(1), stages - 2) : "",
                     layers(stages - 1));
}

std::vector<std::string> flags(const Transformer& model, const ParallelJob& job) {
  std::vector<std::string> words;
  const auto add_if = [&](bool applies, const auto&... more) {
    if (applies) {
      (words.push_back(fmt::to_string(more)), ...);
    }
  };
  const bool is_uneven = model.layers % static_cast<std::uint64_t>(job.pp * job.virtual_stages) > 0;
  const bool interleaves = job.virtual_stages > 1;
  add_if(true, "--tensor-model-parallel-size", job.tp, "--pipeline-model-parallel-size", job.pp);
  add_if(job.cp > 1, "--context-parallel-size", job.cp);
  add_if(job.ep > 1, "--expert-model-parallel-size", job.ep);
  add_if(is_uneven, "--pipeline-model-parallel-layout", uneven_layout(model, job));
  add_if(interleaves && !is_uneven, "--num-virtual-stages-per-pipeline-rank", job.virtual_stages);
  add_if(interleaves && job.pp > 2, "--no-overlap-p2p-communication");
  add_if(true, "--seq-length", job.sequence_length, "--micro-batch-size", job.micro_batch,
         "--global-batch-size",
         job.micro_batch * job.microbatches * static_cast<std::uint64_t>(job.dp));
  add_if(job.sequence_parallel && job.tp > 1, "--sequence-parallel");
  add_if(job.distributed_optimizer, "--use-distributed-optimizer");
  add_if(job.overlap_grad_reduce, "--overlap-grad-reduce");
  add_if(job.bucket_bytes.has_value(), "--ddp-bucket-size",
         job.bucket_bytes.value_or(0) / sizeof(float));
  add_if(job.recomputes, "--recompute-granularity", "full", "--recompute-method", "uniform",
         "--recompute-num-layers", 1);
  add_if(expert_layers(model) > 0, "--moe-token-dispatcher-type", "alltoall");
  add_if(job.dtype == DType::bfloat16, "--bf16");
  add_if(job.dtype == DType::float16, "--fp16", "--accumulate-allreduce-grads-in-fp32");
  // By default the training script pads the vocabulary to a multiple of 128 times tp.
  constexpr std::uint64_t kUsualPadding = 128;
  add_if(model.vocabulary % (kUsualPadding * static_cast<std::uint64_t>(job.tp)) > 0,
         "--make-vocab-size-divisible-by", 1);
  return words;
}

std::vector<std::string> notes(const Transformer& /*model*/, const ParallelJob& job) {
  std::vector<std::string> notes;
  if (job.cp > 1) {
    notes.emplace_back(
        "Megatron's context parallelism follows the source of Transformer Engine's ring "
        "attention, and was not recorded");
  }
  if (job.virtual_stages > 1 && job.pp == 2) {
    notes.emplace_back(
        "Megatron-LM interleaves --pp 2 only with sends that overlap its compute; here the same "
        "messages go in blocking batches, so more of their time is exposed");
  }
  if (job.ep > 1 && job.distributed_optimizer) {
    notes.emplace_back(
        "Megatron-Core 0.16.1 gathers the parameters twice with --ep and --distributed-optimizer; "
        "this step gathers them once");
  }
  return notes;
}

}  // namespace
}  // namespace megatron

Framework megatron_framework() {
  return {FrameworkId::megatron, "megatron",      megatron::objection,
          megatron::schedule,    megatron::flags, megatron::notes};
}

}  // namespace collbench
