#pragma once

#include <cstdint>
#include <string_view>

#include "collbench/plan/backend.hpp"
#include "collbench/world/world.hpp"

namespace collbench {

// Writes a batch's inputs and checks its outputs. The plan only says where each tensor lies; what
// it should hold comes from the workload, or a planning bug would confirm itself.
class Validator {
 public:
  Validator(const Workload& workload, const Plan& plan, Executable& executable, const World& world)
      : workload_(workload), plan_(plan), executable_(executable), world_(world) {}

  // Writes new inputs, and poisons the outputs so that one left unwritten cannot pass.
  void fill(std::uint64_t seed);

  // Collective. Throws CaseFailure unless every rank holds the result for the last fill.
  void check(std::string_view launch) const;

 private:
  const Workload& workload_;
  const Plan& plan_;
  Executable& executable_;
  const World& world_;
  std::uint64_t seed_ = 0;
};

}  // namespace collbench
