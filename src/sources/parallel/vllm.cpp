// One decode step of vLLM 0.36 under tensor parallelism. docs/vllm.md has the rules.
#include <algorithm>

#include "collbench/base/text.hpp"
#include "collbench/sources/parallel/layer_work.hpp"

namespace collbench {
namespace {

std::uint64_t vllm_vocabulary(const Transformer& model) {
  constexpr std::uint64_t kMultiple = 64;
  return (model.vocabulary + kMultiple - 1) / kMultiple * kMultiple;
}

// The rows of the smallest CUDA graph that holds the batch, among those captured by default.
std::uint64_t vllm_graph_rows(std::uint64_t batch) {
  constexpr std::uint64_t kLargestGraph = 512;
  if (batch <= 2 || batch > kLargestGraph) {
    return batch;
  }
  const std::uint64_t multiple = batch <= 4 ? 4 : (batch <= 256 ? 8 : 16);
  return (batch + multiple - 1) / multiple * multiple;
}

// Where ranks outnumber the key-value heads, several ranks hold a copy of one.
std::optional<Objection> vllm_objection_to_degree(const Transformer& model,
                                                  const ParallelJob& job) {
  const auto ranks = static_cast<std::uint64_t>(job.tp);
  const bool has_dense_layer = count_where(model.experts.in_layer, std::identity()) < model.layers;
  const bool shares_heads = model.latent || ranks % model.key_value_heads == 0;
  const auto dimensions = std::to_array<std::pair<std::uint64_t, std::string_view>>({
      {model.heads, "heads"},
      {shares_heads ? 0 : model.key_value_heads, "key-value heads, and is no multiple of them"},
      {has_dense_layer ? model.inner : 0, "columns of the MLP"},
      {model.experts.inner, "columns of an expert"},
      {model.experts.shared_inner, "columns of the shared expert"},
      {vllm_vocabulary(model), "rows of the padded vocabulary"},
  });
  for (const auto& [count, what] : dimensions) {
    if (auto objection = unless_divides(job, Parallelism::tp, count, what)) {
      return objection;
    }
  }
  if (model.family == "qwen3_moe" && ranks > model.experts.count) {
    return Objection{fmt::format("--tp {} is more than the {} experts", ranks, model.experts.count),
                     Parallelism::tp};
  }
  return std::nullopt;
}

std::optional<Objection> vllm_objection(const Transformer& model, const ParallelJob& job) {
  for (const Parallelism kind : kParallelisms) {
    if (kind != Parallelism::tp && job.*degree_of(kind) > 1) {
      return Objection{fmt::format(
          "vLLM's step is modelled only under tensor parallelism; drop --{}", name_of(kind))};
    }
  }
  if (job.dtype != DType::bfloat16 && job.dtype != DType::float16 && job.dtype != DType::float32) {
    return Objection{fmt::format(
        "vLLM has no activations in {}, even with quantised weights; use --dtype bfloat16, float16 "
        "or float32",
        info(job.dtype).name)};
  }
  return vllm_objection_to_degree(model, job);
}

// The outputs of the routed and the shared experts are added up before their one all-reduce. The
// logits are computed outside the graph, for the real sequences only.
RankSchedule vllm_schedule(const Transformer& model, const ParallelJob& job, int rank) {
  const StridedGroup group(job, rank, 1, job.tp);
  const Operation sum =
      group.operation(CollectiveId::allreduce, job.dtype, job.tokens() * model.hidden);
  Pass pass;
  pass.call(Parallelism::tp, sum);
  for (std::uint64_t layer = 0; layer < model.layers; ++layer) {
    const LayerFlops flops = layer_flops(model, job, layer);
    pass.compute(flops.query_key_value + flops.attention + flops.output);
    pass.call(Parallelism::tp, sum);
    pass.compute(flops.mlp_in + flops.mlp_out + flops.experts);
    pass.call(Parallelism::tp, sum);
  }
  pass.compute(head_flops(model, job));
  const std::uint64_t logits =
      job.tokens() * vllm_vocabulary(model) / static_cast<std::uint64_t>(job.tp);
  pass.call(Parallelism::tp, group.operation(CollectiveId::allgather, job.dtype, logits));
  RankSchedule schedule;
  schedule.order = {schedule.add(std::move(pass))};
  return schedule;
}

std::vector<std::string> vllm_flags(const Transformer& /*model*/, const ParallelJob& job) {
  return {
      "--tensor-parallel-size",          fmt::to_string(job.tp), "--dtype",
      std::string(info(job.dtype).name), "--max-num-seqs",       fmt::to_string(job.micro_batch)};
}

std::vector<std::string> vllm_notes(const Transformer& /*model*/, const ParallelJob& job) {
  std::vector<std::string> notes{
      "these calls follow the source of vLLM 0.36, and have not been compared with a recording",
      "vLLM may use its own all-reduce for small sizes in place of NCCL's: its custom kernel below "
      "at most 8 MiB, and FlashInfer's or PyTorch's symmetric memory up to 128 MiB"};
  if (const std::uint64_t rows = vllm_graph_rows(job.micro_batch); rows != job.micro_batch) {
    notes.push_back(fmt::format(
        "with its default CUDA graphs, vLLM pads a batch of {0} to {1} for the all-reduces; use "
        "--batch {1} to time those",
        job.micro_batch, rows));
  }
  return notes;
}

}  // namespace

Framework vllm_framework() {
  return {FrameworkId::vllm, "vllm", vllm_objection, vllm_schedule, vllm_flags, vllm_notes};
}

}  // namespace collbench
