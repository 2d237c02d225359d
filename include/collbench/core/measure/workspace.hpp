#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <utility>

#include "collbench/core/measure/memory_budget.hpp"
#include "collbench/core/plan/backend.hpp"
#include "collbench/runtime/ranks/group.hpp"

namespace collbench {

// Finds memory for one plan after another. Cases that are compared get the same pages, and need no
// more memory together than the largest does alone.
class Workspace {
 public:
  Workspace(Backend& backend, const Group& group) : backend_(backend), group_(group) {}

  // Collective over the world. Throws CaseFailure if the plan does not fit on some rank. The last
  // executable must be gone.
  std::unique_ptr<Executable> prepare(const Plan& plan);
  void release();

  // From now on, takes memory for the largest of these plans' sizes that fits, and does not release
  // it. NCCL leaks a multicast object for each allocation that is registered, and a graph's memory
  // can be freed only along with its communicators. With no size, it changes nothing.
  void keep(std::set<std::uint64_t> sizes) { kept_sizes_ = std::move(sizes); }

 private:
  void connect(const Plan& plan);
  std::uint64_t bytes_to_keep(MemoryNeed need) const;
  bool has_room_for_scratch(std::uint64_t bytes);
  void allocate(const Plan& plan, MemoryNeed need);
  template <typename Work>
  void fit_together(Work work);

  Backend& backend_;
  const Group& group_;
  std::unique_ptr<Arena> arena_;
  std::set<std::uint64_t> kept_sizes_;
  MemoryNeed planned_;
  MemoryShare share_;
  std::string_view how_to_shrink_;
  Registration registration_ = Registration::none;
};

}  // namespace collbench
