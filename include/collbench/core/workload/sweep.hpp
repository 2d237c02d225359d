#pragma once

#include <cstdint>
#include <vector>

#include "collbench/core/workload/collective.hpp"
#include "collbench/core/workload/dtype.hpp"

namespace collbench {

// A range of message sizes, with the meanings and defaults of nccl-tests.
struct Sweep {
  std::uint64_t min_bytes = 32U << 20U;
  std::uint64_t max_bytes = 32U << 20U;
  std::uint64_t step_bytes = 1U << 20U;
  std::uint64_t factor = 1;   // Above 1, it takes the place of the step.
  std::uint64_t tensors = 1;  // In each layout.
  // As nccl-tests does: cut each rank's part to a multiple of 16 bytes, and keep what is then
  // empty or repeated.
  bool trimmed = false;
};

// Throws InputError for an empty range, or past the limit on cases.
std::vector<std::uint64_t> sweep_bytes(const Sweep& sweep);

// The largest count whose message has at most these bytes.
std::uint64_t count_for_bytes(std::uint64_t bytes, CollectiveId collective, DType dtype, int ranks,
                              bool trimmed);

}  // namespace collbench
