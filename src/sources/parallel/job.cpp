#include "collbench/sources/parallel/job.hpp"

#include <fmt/format.h>

namespace collbench {

std::string_view name_of(Parallelism kind) {
  constexpr auto kNames = std::to_array<std::string_view>({"tp", "pp", "dp", "cp", "ep", "fsdp"});
  return kNames.at(static_cast<std::size_t>(kind));
}

int ParallelJob::*degree_of(Parallelism kind) {
  constexpr std::array kMembers{&ParallelJob::tp, &ParallelJob::pp, &ParallelJob::dp,
                                &ParallelJob::cp, &ParallelJob::ep, &ParallelJob::fsdp};
  return kMembers.at(static_cast<std::size_t>(kind));
}

std::vector<std::pair<std::string, std::string>> settings_of(const ParallelJob& job) {
  std::vector<std::pair<std::string, std::string>> settings;
  const auto add_if = [&](bool applies, std::string_view key, auto value) {
    if (applies) {
      settings.emplace_back(key, fmt::to_string(value));
    }
  };
  const bool trains = job.framework != FrameworkId::vllm;
  add_if(job.skew != 1, "skew", job.skew);
  for (const Parallelism kind : kParallelisms) {
    add_if(job.*degree_of(kind) > 1, name_of(kind), job.*degree_of(kind));
  }
  add_if(job.virtual_stages > 1, "virtual_stages", job.virtual_stages);
  add_if(job.uneven_stages, "uneven_stages", kSettingIsOn);
  add_if(trains, "seq_len", job.sequence_length);
  add_if(true, trains ? "micro_batch" : "batch", job.micro_batch);
  add_if(trains, "microbatches", job.microbatches);
  add_if(job.sequence_parallel, "sequence_parallel", kSettingIsOn);
  add_if(job.distributed_optimizer, "distributed_optimizer", kSettingIsOn);
  add_if(job.overlap_grad_reduce, "overlap_grad_reduce", kSettingIsOn);
  add_if(job.recomputes, "recompute", std::string_view("full"));
  return settings;
}

}  // namespace collbench
