#pragma once

#include <cstddef>
#include <cstdint>

#include "collbench/core/plan/call_tensors.hpp"
#include "collbench/core/plan/plan.hpp"

namespace collbench {

// A launch that is being put together, and the copies around it.
struct PendingLaunch {
  Copy before;
  Launch launch;
  Copy after;
};

// Gives tensors their memory in a plan, and says which calls and copies move them.
class Placer {
 public:
  Placer(Plan& plan, const Workload& workload, BufferRules rules)
      : plan_(plan), workload_(workload), rules_(rules) {}

  // A call on the tensor itself.
  void place(std::size_t tensor, PendingLaunch& pending);

  // A call on a staging area that starts at `next` in the lasting buffer. `next` moves past it.
  Call stage(const CallTensors& tensors_of_call, std::uint64_t& next) const;
  // That call, with the copies into and out of it.
  void pack(const CallTensors& tensors_of_call, std::uint64_t& next, PendingLaunch& pending);

 private:
  bool renews_outputs() const { return workload_.allocation == Allocation::per_repeat; }
  // NCCL's windows have one size and one arrangement on all ranks.
  bool is_symmetric() const { return workload_.registration == Registration::symmetric; }
  bool views_overlap() const {
    return workload_.placement == Placement::in_place && !renews_outputs();
  }

  BufferRule rule_for(const Operation& operation) const;
  Extents extents_to_hold(const Operation& operation) const;

  template <typename Input, typename Output>
  Call arrange(const Operation& operation, bool overlaps, BufferRule rule, Input allocate_input,
               Output allocate_output) const;
  Call hold(const Operation& operation, bool overlaps, BufferRule rule);
  Address carve(const Operation& operation, Blocks blocks, std::uint64_t& next) const;

  Plan& plan_;
  const Workload& workload_;
  BufferRules rules_;
};

}  // namespace collbench
