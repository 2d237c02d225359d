#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "collbench/core/plan/backend.hpp"
#include "collbench/runtime/ranks/group.hpp"

namespace collbench {

// Writes a batch's inputs and checks its outputs. The plan only says where each tensor lies; what
// it should hold comes from the workload, or a planning bug would confirm itself.
class Validator {
 public:
  Validator(const Workload& workload, std::span<const TensorViews> tensors, Executable& executable,
            const Group& group)
      : workload_(workload), tensors_(tensors), executable_(executable), group_(group) {}

  // Writes new inputs, and poisons the outputs so that one left unwritten cannot pass.
  void fill(std::uint64_t seed);

  // Collective over the world. Throws CaseFailure unless every rank holds the result for the last
  // fill.
  void check(std::string_view launch) const;

 private:
  PatternSeed seed_of(std::size_t tensor, std::uint64_t block) const {
    return {seed_, tensor, block, group_.number()};
  }

  PatternTypes types_of(const Operation& operation) const {
    return {operation.dtype, workload_.wire.value_or(operation.dtype)};
  }

  const Workload& workload_;
  std::span<const TensorViews> tensors_;
  Executable& executable_;
  const Group& group_;
  std::uint64_t seed_ = 0;
};

}  // namespace collbench
