#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "collbench/core/plan/backend.hpp"
#include "collbench/runtime/ranks/group.hpp"

namespace collbench {

// The wrong elements on this rank.
struct WrongData {
  std::uint64_t elements = 0;
  std::optional<std::string> first;  // Says where it is and what it holds.
};

// Collective over the world. Throws CaseFailure if any rank has wrong data. `launch` says after
// which launch, for the message.
void require_right_data(const WrongData& own, std::string_view launch, const World& world);

// Writes a batch's inputs and checks its outputs. The plan only says where each tensor lies; what
// it should hold comes from the workload, or a planning bug would confirm itself.
class Validator {
 public:
  Validator(const Workload& workload, std::span<const TensorViews> tensors, Executable& executable,
            const Group& group)
      : workload_(workload), tensors_(tensors), executable_(executable), group_(group) {}

  // Writes new inputs, and poisons the outputs so that one left unwritten cannot pass.
  void fill(std::uint64_t seed);

  // Compares this rank's outputs with the result for the last fill.
  WrongData check() const;

 private:
  PatternSeed seed_of(std::size_t tensor, std::uint64_t block) const;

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
