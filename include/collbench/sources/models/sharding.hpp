#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "collbench/core/workload/layout.hpp"
#include "collbench/core/workload/training_step.hpp"
#include "collbench/sources/models/model.hpp"

namespace collbench {

enum class Scheme : std::uint8_t { zero3, fsdp1, fsdp2, ddp, none };

inline constexpr std::array<std::string_view, 5> kSchemeNames{"zero3", "fsdp1", "fsdp2", "ddp",
                                                              "none"};

inline std::string_view name_of(Scheme scheme) {
  return kSchemeNames.at(static_cast<std::size_t>(scheme));
}

// Whether each rank holds only a part of the parameters.
constexpr bool splits_parameters(Scheme scheme) {
  return scheme != Scheme::ddp && scheme != Scheme::none;
}

constexpr bool has_buckets(Scheme scheme) {
  return scheme == Scheme::ddp || scheme == Scheme::zero3;
}

struct Sharding {
  Scheme scheme = Scheme::fsdp2;
  int ranks = 1;
  DType dtype = DType::float16;
  std::optional<std::uint64_t> bucket_bytes;  // The framework's default if empty.
};

// The elements that one rank holds, with their padding. FSDP1 shards only whole units.
std::uint64_t shard_of(const ModelTensor& tensor, const Sharding& sharding);

// The counts that are passed to the unit's collectives.
std::vector<TensorSize> sizes_of(const Model& model, const ModelUnit& unit,
                                 const Sharding& sharding);

// The buckets of DDP or ZeRO-3 in the order that they fill, which is from the last parameter.
std::vector<ModelUnit> gradient_buckets(const Model& model, const Sharding& sharding);

// A layout for each unit that has tensors. DDP has only one, with a size for each bucket.
std::vector<Layout> layouts_of(const Model& model, const Sharding& sharding);

// What the framework issues in a forward and a backward pass.
TrainingStep step_of(const Model& model, const Sharding& sharding,
                     Reduction reduction = Reduction::sum);

}  // namespace collbench
