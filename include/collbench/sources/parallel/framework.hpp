// All that the rest of the program knows about a training or serving framework.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "collbench/sources/models/transformer.hpp"
#include "collbench/sources/parallel/schedule.hpp"

namespace collbench {

// Why a framework cannot run a job.
struct Objection {
  // A whole message with its fix. If `kind` is set it has only the cause, such as "--tp 3 does not
  // divide the 8 key-value heads", and the nearest degrees that would do are added to it.
  std::string reason;
  std::optional<Parallelism> kind;
};

struct Framework {
  FrameworkId id;
  std::string_view name;
  std::optional<Objection> (*objection)(const Transformer& model, const ParallelJob& job);

  // The rest need a job to which there is no objection.
  // Calls on a group of one rank, and those for the gradient norm and the logs, are left out.
  RankSchedule (*schedule)(const Transformer& model, const ParallelJob& job, int rank);
  // The framework's own command-line words for this layout, batch and recomputation.
  std::vector<std::string> (*flags)(const Transformer& model, const ParallelJob& job);
  // What is assumed for this job, or has not been checked against a recording.
  std::vector<std::string> (*notes)(const Transformer& model, const ParallelJob& job);
};

Framework megatron_framework();
Framework torchtitan_framework();
Framework vllm_framework();

std::span<const Framework> frameworks();
const Framework& describe(FrameworkId id);

// An objection unless the degree, times `factor`, divides the count. `what` is such as "heads".
std::optional<Objection> unless_divides(const ParallelJob& job, Parallelism kind,
                                        std::uint64_t count, std::string_view what,
                                        std::uint64_t factor = 1);

// Throws InputError for the framework's objection, with the nearest degrees that it would accept.
void require_runnable(const Transformer& model, const ParallelJob& job);

}  // namespace collbench
