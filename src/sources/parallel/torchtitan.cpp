// What torchtitan refuses, its flags, and what is assumed of it.
#include "collbench/sources/parallel/torchtitan.hpp"

#include <algorithm>

#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"

namespace collbench::titan {
namespace {

using Verdict = std::optional<Objection>;

template <typename... Values>
Verdict object_if(bool applies, fmt::format_string<Values...> reason, Values&&... values) {
  if (!applies) {
    return std::nullopt;
  }
  return Objection{fmt::format(reason, std::forward<Values>(values)...)};
}

Verdict first_of(std::initializer_list<Verdict> verdicts) {
  const auto* const first =
      std::ranges::find_if(verdicts, [](const Verdict& each) { return each.has_value(); });
  return first == verdicts.end() ? std::nullopt : *first;
}

Verdict blaming(Parallelism kind, Verdict verdict) {
  if (verdict) {
    verdict->kind = kind;
  }
  return verdict;
}

bool has_dense_layer(const Transformer& model) {
  return count_where(model.experts.in_layer, std::identity()) < model.layers;
}

Verdict objection_to_model(const Transformer& model, const ParallelJob& job) {
  const Design design = design_of(model);
  return first_of({
      object_if(job.dtype != DType::bfloat16 && job.dtype != DType::float32,
                "torchtitan cannot train with weights in {}; use --dtype bfloat16 or float32",
                info(job.dtype).name),
      object_if(job.sequence_length % 2 != 0,
                "torchtitan needs an even --seq-len, and {} is odd; add a token or drop one",
                job.sequence_length),
      object_if(job.ep > 1 && model.experts.count == 0, "the model has no experts; drop --ep"),
      object_if(job.pp > 1 && (design == Design::qwen3 || design == Design::gpt_oss),
                "torchtitan has no pipeline for its {} model; drop --pp, or use --framework "
                "megatron",
                name_of(design)),
      object_if(job.cp > 1 && design == Design::gpt_oss,
                "torchtitan has no context parallelism for its gpt_oss model; drop --cp"),
      object_if(job.cp > 1 && job.tp > 1 && design == Design::qwen3,
                "torchtitan's qwen3 model fails under --tp and --cp together; drop one of them"),
  });
}

// The causal attention is balanced by giving each rank one piece from each half of the sequence.
Verdict objection_to_context(const ParallelJob& job) {
  return first_of({
      unless_divides(job, Parallelism::cp, job.sequence_length, "tokens of a sequence", 2),
      blaming(Parallelism::cp,
              object_if(job.cp > static_cast<int>(kMaxExpertRanks),
                        "--cp {} is past the limit of {}", job.cp, kMaxExpertRanks)),
  });
}

Verdict objection_to_tensor(const Transformer& model, const ParallelJob& job) {
  const auto cuts = [&](std::uint64_t count, std::string_view what) {
    return unless_divides(job, Parallelism::tp, count, what);
  };
  const auto ranks = static_cast<std::uint64_t>(job.tp);
  const std::uint64_t words = (model.vocabulary + ranks - 1) / ranks;
  return first_of({
      cuts(model.heads, "heads"),
      cuts(model.latent ? 0 : model.key_value_heads, "key-value heads"),
      cuts(has_dense_layer(model) ? model.inner : 0, "columns of the MLP"),
      cuts(job.ep == 1 ? model.experts.inner : 0, "columns of an expert"),
      cuts(model.experts.shared_inner, "columns of the shared expert"),
      cuts(model.experts.shared_inner > 0 ? model.hidden : 0, "hidden dimensions"),
      unless_divides(job, Parallelism::tp, job.sequence_length, "tokens of a sequence",
                     2 * static_cast<std::uint64_t>(job.cp)),
      blaming(Parallelism::tp, object_if(words * (ranks - 1) >= model.vocabulary,
                                         "--tp {} leaves a rank none of the vocabulary of {}",
                                         job.tp, model.vocabulary)),
  });
}

// FSDP pads only a tensor's first dimension, which for experts counts them.
Verdict objection_to_experts(const Transformer& model, const ParallelJob& job) {
  const auto ranks =
      static_cast<std::uint64_t>(shards_of(job)) * static_cast<std::uint64_t>(job.tp);
  const auto shards = static_cast<std::uint64_t>(std::max(1, expert_shards_of(job)));
  const std::uint64_t rows = model.experts.inner * (design_of(model) == Design::gpt_oss ? 2 : 1);
  return first_of({
      unless_divides(job, Parallelism::ep, model.experts.count, "experts"),
      unless_divides(job, Parallelism::ep, ranks, "ranks of --fsdp x --cp x --tp"),
      blaming(Parallelism::fsdp,
              object_if(cuts_within_experts(model, job) &&
                            (rows % shards != 0 || model.hidden % shards != 0),
                        "the {} ranks that share an expert do not divide its {} and {} rows",
                        shards, rows, model.hidden)),
  });
}

Verdict objection_to_microbatches(const ParallelJob& job) {
  const auto stages = static_cast<std::uint64_t>(job.pp);
  if (job.microbatches < stages) {
    return Objection{
        fmt::format("--microbatches {} cannot fill a pipeline of --pp {}; use {} or more",
                    job.microbatches, stages, stages)};
  }
  const std::uint64_t rounds = job.microbatches / stages;
  return object_if(job.virtual_stages > 1 && job.microbatches % rounds != 0,
                   "torchtitan interleaves --microbatches {} in {} rounds, which must be equal; "
                   "use {} or {}",
                   job.microbatches, rounds, rounds * stages, (rounds + 1) * stages);
}

Verdict objection_to_no_sharding(const Transformer& model, const ParallelJob& job) {
  const Design design = design_of(model);
  return first_of({
      object_if(job.dp > 1 && job.ranks() > job.dp,
                "without sharding, --dp beside --tp or --pp is refused by torchtitan's Llama "
                "models and not modelled for its others; use --fsdp {} in its place",
                job.dp),
      object_if(job.ep > 1 && design != Design::qwen3,
                "torchtitan's {} model has expert parallelism only with sharding; add --fsdp",
                name_of(design)),
      object_if(design == Design::gpt_oss,
                "without sharding, torchtitan's gpt_oss model mixes two types of weights, which is "
                "not modelled; add --fsdp"),
  });
}

Verdict objection_to_job(const Transformer& model, const ParallelJob& job) {
  return first_of({objection_to_model(model, job), objection_to_context(job),
                   objection_to_tensor(model, job), objection_to_stages(model, job),
                   objection_to_experts(model, job), objection_to_microbatches(job),
                   shards_of(job) == 1 ? objection_to_no_sharding(model, job) : std::nullopt});
}

// torchtitan has mixed precision only through FSDP, or through autocast where it uses neither
// tensor nor pipeline parallelism.
bool lacks_mixed_precision(const ParallelJob& job) {
  return shards_of(job) == 1 && job.tp * job.pp > 1;
}

// Degrees of 1 are given too, since the user's configuration file may have others.
std::vector<std::string> flags_of_job(const Transformer& model, const ParallelJob& job) {
  std::vector<std::string> words;
  const auto add = [&](std::string_view name, auto value) {
    append(words, std::array{fmt::format("--{}", name), fmt::to_string(value)});
  };
  add("parallelism.data_parallel_replicate_degree", job.dp);
  add("parallelism.data_parallel_shard_degree", job.fsdp);
  add("parallelism.context_parallel_degree", job.cp);
  add("parallelism.tensor_parallel_degree", job.tp);
  add("parallelism.pipeline_parallel_degree", job.pp);
  if (model.experts.count > 0) {
    add("parallelism.expert_parallel_degree", job.ep);
    add("parallelism.expert_tensor_parallel_degree", 1);
  }
  if (job.pp > 1) {
    const int stages = job.pp * job.virtual_stages;
    const std::uint64_t full = (model.layers - 1) / static_cast<std::uint64_t>(stages) + 1;
    const auto lack_of = [&](int stage) {
      const LayerRange layers = layers_of_stage(model, job, stage);
      return full - (layers.end - layers.first);
    };
    add("parallelism.pipeline_parallel_schedule",
        std::string_view(job.virtual_stages > 1 ? "Interleaved1F1B" : "1F1B"));
    add("parallelism.pipeline_parallel_microbatch_size", job.micro_batch);
    add("parallelism.pipeline_parallel_layers_per_stage", full);
    add("parallelism.pipeline_parallel_first_stage_less_layers", lack_of(0));
    add("parallelism.pipeline_parallel_last_stage_less_layers", lack_of(stages - 1));
  }
  const std::uint64_t sequences = job.micro_batch * job.microbatches;
  add("training.seq_len", job.sequence_length);
  add("training.local_batch_size", job.pp > 1 ? sequences : job.micro_batch);
  add("training.global_batch_size", sequences * static_cast<std::uint64_t>(job.dp * job.fsdp));
  add(lacks_mixed_precision(job) ? "training.dtype" : "training.mixed_precision_param",
      info(job.dtype).name);
  add("activation_checkpoint.mode", std::string_view(job.recomputes ? "full" : "none"));
  return words;
}

std::vector<std::string> notes_on_job(const Transformer& model, const ParallelJob& job) {
  std::vector<std::string> notes;
  const auto note_if = [&](bool applies, std::string_view note) {
    if (applies) {
      notes.emplace_back(note);
    }
  };
  const Design design = design_of(model);
  const std::string_view name = name_of(design);
  note_if(!model.family.starts_with(design == Design::llama3 ? "llama" : name),
          fmt::format("torchtitan has no {} model, so the calls are those of its {} model with "
                      "these dimensions, and without other weights such as biases",
                      model.family, name));
  note_if(
      model.ties_embeddings && !ties_embeddings(model),
      fmt::format("torchtitan's {} model does not tie its embeddings, so both are counted", name));
  note_if(lacks_mixed_precision(job) && job.dtype != DType::float32,
          "without --fsdp or --cp, torchtitan has no mixed precision beside --tp or --pp, so the "
          "gradients and Adam's state are in bfloat16 too");
  note_if(job.tp > 1 && shards_of(job) == 1,
          "without --fsdp or --cp, torchtitan sums the gradients of the weights that --tp does not "
          "cut within the gradient norm and the optimizer's step, which are left out");
  note_if(job.virtual_stages > 1,
          "torchtitan posts an interleaved pipeline's receives earlier than here, where each is "
          "posted with a send; its real bubble may be larger");
  note_if(job.cp > 1 && model.experts.count > 0 && design != Design::qwen3,
          "torchtitan has context parallelism for this model only in flavors whose attn_type is "
          "sdpa");
  note_if(job.tp > 1 && model.experts.shared_inner > 0,
          "DTensor chooses the shared expert's backward calls by a cost model, which is followed "
          "as for a tensor group within one host");
  return notes;
}

}  // namespace
}  // namespace collbench::titan

namespace collbench {

Framework torchtitan_framework() {
  return {FrameworkId::torchtitan, "torchtitan",        titan::objection_to_job,
          titan::schedule_of,      titan::flags_of_job, titan::notes_on_job};
}

}  // namespace collbench
