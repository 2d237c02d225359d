#include "collbench/measure/workspace.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "collbench/measure/case.hpp"
#include "collbench/measure/idle.hpp"
#include "collbench/workload/errors.hpp"

namespace collbench {

template <typename Step>
void Workspace::fit_together(Step step) {
  const World& world = group_.world();
  std::optional<std::string> problem;
  try {
    step();
  } catch (const OutOfMemory& error) {
    problem = fmt::format("{} {}", world.who(world.rank()), error.what());
  }
  if (const auto first = world.first_message(problem)) {
    throw CaseFailure(fmt::format("does not fit in memory: {}; use smaller sizes", *first));
  }
}

std::unique_ptr<Executable> Workspace::prepare(const Plan& plan) {
  const World& world = group_.world();
  const std::uint64_t lasting = plan.buffers.front().bytes;
  // Buffers that come later must be checked against what is free. All ranks decide alike, since
  // they register their memory together.
  if (world.any(!arena_ || lasting > bytes_ || plan.buffers.size() > 1 ||
                plan.registration != registration_)) {
    release();
    // Ranks on a host draw on the same memory: all have freed theirs before any looks, and all look
    // before any takes.
    world.barrier();
    fit_together([&] {
      if (const std::uint64_t free = backend_.free_bytes(); memory_bytes(plan) > free) {
        throw OutOfMemory(
            fmt::format("needs {} bytes and has {} available", memory_bytes(plan), free));
      }
    });
    std::unique_ptr<Arena> arena;
    fit_together([&] {
      arena = group_.is_idle() ? std::make_unique<IdleArena>()
                               : backend_.allocate(lasting, plan.registration);
    });
    arena_ = std::move(arena);
    bytes_ = lasting;
    registration_ = plan.registration;
  }
  std::unique_ptr<Executable> executable;
  fit_together([&] { executable = arena_->prepare(plan); });
  return executable;
}

}  // namespace collbench
