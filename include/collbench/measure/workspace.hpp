#pragma once

#include <cstdint>
#include <memory>

#include "collbench/measure/memory_budget.hpp"
#include "collbench/plan/backend.hpp"
#include "collbench/world/group.hpp"

namespace collbench {

// Finds memory for one plan after another. Cases that are compared get the same pages, and need no
// more memory together than the largest does alone.
class Workspace {
 public:
  Workspace(Backend& backend, const Group& group) : backend_(backend), group_(group) {}

  // Collective over the world. Throws CaseFailure if the plan does not fit on some rank. The last
  // executable must be gone.
  std::unique_ptr<Executable> prepare(const Plan& plan);
  void release() { arena_.reset(); }

 private:
  bool has_room_for_scratch(std::uint64_t bytes);
  void allocate(const Plan& plan, MemoryNeed need);
  template <typename Step>
  void fit_together(Step step);

  Backend& backend_;
  const Group& group_;
  std::unique_ptr<Arena> arena_;
  MemoryNeed planned_;
  MemoryShare share_;
  bool is_step_ = false;
  Registration registration_ = Registration::none;
};

}  // namespace collbench
