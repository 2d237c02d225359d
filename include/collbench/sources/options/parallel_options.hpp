// The options that describe a step of Megatron, torchtitan or vLLM.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "collbench/base/cli/option_parser.hpp"
#include "collbench/sources/parallel/framework.hpp"

namespace collbench {

struct ParallelOptions {
  std::optional<FrameworkId> framework;  // Empty for a step of --shard or --trace.
  ParallelJob job;
  std::vector<std::uint64_t> batches;  // vLLM's.
};

OptionGroup parallel_options(ParallelOptions& options);
FrameworkId read_framework(std::string_view text);

// Call after parsing. Fills in the framework and the defaults, with a note for each, and throws
// InputError for options that do not go with that framework.
void settle_parallel(ParallelOptions& options, const std::set<std::string>& given,
                     std::vector<std::string>& notes);

// One job, or for vLLM one for each batch. Throws InputError if the framework would refuse it, or
// if the degrees do not make up `ranks`. Adds the framework's notes.
std::vector<ParallelJob> jobs_of(const ParallelOptions& options, const Transformer& model,
                                 DType dtype, std::optional<std::uint64_t> bucket_bytes,
                                 std::optional<int> ranks, std::vector<std::string>& notes);

// The options that ask for this job again, apart from --model.
std::vector<std::string> options_for(const ParallelJob& job);

}  // namespace collbench
