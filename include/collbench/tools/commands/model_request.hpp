#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "collbench/sources/options/model_options.hpp"

namespace collbench {

struct ShardedModel {
  Model model;
  Sharding sharding;
};

struct ParallelModel {
  std::string name;
  Transformer transformer;
  std::vector<ParallelJob> jobs;
};

// What the subcommands that take a model are told of it.
struct ModelRequest {
  ModelOptions source;
  std::optional<int> ranks;
  std::optional<DType> dtype;
  std::optional<std::uint64_t> bucket_bytes;

  OptionGroup options();

  // These throw InputError, and add notes on what was left out or assumed.
  ShardedModel load(std::vector<std::string>& notes) const;
  ParallelModel load_parallel(std::vector<std::string>& notes) const;
};

}  // namespace collbench
