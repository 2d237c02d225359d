// How the frameworks fill their gradient buckets. Neither splits a tensor.
#pragma once

#include <cstdint>

#include "collbench/core/workload/collective.hpp"

namespace collbench {

// PyTorch DDP's.
inline constexpr std::uint64_t kDefaultBucketBytes = 25U << 20U;

// Whether the next tensor starts a new bucket. DDP closes one once it has reached the cap, and
// DeepSpeed closes those of its reduce-scatter before they would pass it.
constexpr bool is_bucket_full(CollectiveId collective, std::uint64_t filled_bytes,
                              std::uint64_t next_bytes, std::uint64_t cap) {
  return collective == CollectiveId::reducescatter ? filled_bytes + next_bytes > cap
                                                   : filled_bytes >= cap;
}

}  // namespace collbench
