// Which of torchtitan's models is followed, and where a rank lies in its meshes.
#include <algorithm>

#include "collbench/sources/parallel/torchtitan.hpp"

namespace collbench::titan {

Design design_of(const Transformer& model) {
  if (model.latent) {
    return Design::deepseek_v3;
  }
  if (model.has_sinks) {
    return Design::gpt_oss;
  }
  if (model.has_head_norms) {
    return Design::qwen3;
  }
  return model.experts.count > 0 ? Design::llama4 : Design::llama3;
}

std::string_view name_of(Design design) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"llama3", "llama4", "qwen3", "deepseek_v3", "gpt_oss"});
  return kNames.at(static_cast<std::size_t>(design));
}

bool ties_embeddings(const Transformer& model) {
  return model.ties_embeddings && design_of(model) == Design::qwen3;
}

int shards_of(const ParallelJob& job) {
  return job.fsdp * job.cp;
}

int expert_shards_of(const ParallelJob& job) {
  return shards_of(job) * job.tp / job.ep;
}

bool uses_ddp(const ParallelJob& job) {
  return job.dp > 1 && shards_of(job) == 1;
}

bool cuts_within_experts(const Transformer& model, const ParallelJob& job) {
  const int ranks = shards_of(job) * job.tp;
  return job.ep > 1 && static_cast<std::uint64_t>(ranks) > model.experts.count;
}

// From the fastest to the slowest, the dense mesh is tp, cp, fsdp, dp and pp. The experts' mesh
// cuts the first three anew, with ep fastest.
Rank::Rank(const Transformer& model, const ParallelJob& job, int number)
    : model(model),
      job(job),
      number(number),
      tensor(job, number, 1, job.tp),
      context(job, number, job.tp, job.cp),
      shards(job, number, job.tp, shards_of(job)),
      replicas(job, number, job.tp * shards_of(job), job.dp),
      experts(job, number, 1, job.ep),
      expert_shards(job, number, job.ep, job.ep > 1 ? expert_shards_of(job) : 1),
      activation(part_of(job.tokens()) * model.hidden),
      keys_and_values(job.tokens() *
                      (model.latent
                           ? part_of(model.heads) * (model.head_size + model.latent->value_size)
                           : part_of(model.key_value_heads) * 2 * model.head_size)) {
  if (job.ep > 1) {
    const std::uint64_t rows = part_of(job.tokens()) * model.experts.top_k;
    const Routing routing(job, rows);
    dispatch = routing.dispatch(model.hidden);
    combine = routing.combine(model.hidden);
    expert_load =
        static_cast<double>(routing.rows_received(experts.place)) / static_cast<double>(rows);
  }
  const auto ring = static_cast<std::uint64_t>(job.cp);
  ring_shift = TensorSize::matrix(mapped(numbers_below(ring * ring), [&](std::uint64_t pair) {
    return (pair / ring + 1) % ring == pair % ring ? keys_and_values : 0;
  }));
}

// As torch.chunk cuts: the last ranks get what is left.
std::uint64_t Rank::part_of(std::uint64_t count) const {
  const auto ranks = static_cast<std::uint64_t>(tensor.size);
  const std::uint64_t full = (count + ranks - 1) / ranks;
  return std::min(full, count - std::min(count, full * static_cast<std::uint64_t>(tensor.place)));
}

// DTensor takes the way that its own cost model finds cheaper. That charges 7.6 us for the second
// call, and assumes 87.7 GiB/s within a host.
bool Rank::scatters_gradient(std::uint64_t other_elements) const {
  constexpr double kBytesWorthACall = 7.6e-6 * 87.7 * (1U << 30U);
  const double ranks = tensor.size;
  const double saved = static_cast<double>(job.tokens() * model.hidden) -
                       static_cast<double>(other_elements) / ranks;
  return saved * info(job.dtype).bytes * (ranks - 1) / ranks > kBytesWorthACall;
}

}  // namespace collbench::titan
