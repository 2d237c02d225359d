// A model's job under several kinds of parallelism, as its framework's flags would describe it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "collbench/core/workload/dtype.hpp"

namespace collbench {

enum class FrameworkId : std::uint8_t { megatron, torchtitan, vllm };

// The kinds of parallelism. Each name is also that of the option for its degree.
enum class Parallelism : std::uint8_t { tp, pp, dp, cp, ep, fsdp };

inline constexpr auto kParallelisms =
    std::to_array({Parallelism::tp, Parallelism::pp, Parallelism::dp, Parallelism::cp,
                   Parallelism::ep, Parallelism::fsdp});

std::string_view name_of(Parallelism kind);

struct ParallelJob {
  FrameworkId framework = FrameworkId::megatron;
  int tp = 1;
  int pp = 1;
  int dp = 1;  // In torchtitan it counts the replicas, each of which is sharded over fsdp x cp.
  int cp = 1;
  int ep = 1;  // It adds no ranks: its groups are carved out of the others.
  int fsdp = 1;
  int virtual_stages = 1;  // On each rank of a pipeline.
  // Where the stages do not divide the layers, the first and the last hold fewer.
  bool uneven_stages = false;

  std::uint64_t sequence_length = 1;
  std::uint64_t micro_batch = 1;  // Sequences; for vLLM, those of the decode step.
  std::uint64_t microbatches = 1;
  DType dtype = DType::bfloat16;  // Of parameters and activations.
  bool recomputes = false;        // Every layer, in full.
  double skew = 1;                // The busiest rank's routed tokens, over the mean.

  // Megatron's.
  bool sequence_parallel = false;
  bool distributed_optimizer = false;
  bool overlap_grad_reduce = false;
  std::optional<std::uint64_t> bucket_bytes;  // Of float32 gradients. Empty for its default.

  int ranks() const { return tp * pp * dp * cp * fsdp; }
  int ranks_in_a_stage() const { return ranks() / pp; }  // They are consecutive.
  std::uint64_t tokens() const {                         // Of one microbatch on one rank.
    return sequence_length / static_cast<std::uint64_t>(cp) * micro_batch;
  }
};

// The member that holds this kind's degree.
int ParallelJob::*degree_of(Parallelism kind);

inline constexpr std::string_view kSettingIsOn = "on";

// What tells the job apart from others of its framework and type, under the names of its options
// with underscores. They are in the order of a case's axes, and a degree of 1 is left out.
std::vector<std::pair<std::string, std::string>> settings_of(const ParallelJob& job);

}  // namespace collbench
