#include "collbench/core/measure/workspace.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/core/measure/case.hpp"
#include "collbench/core/measure/idle.hpp"

namespace collbench {

template <typename Work>
void Workspace::fit_together(Work work) {
  const World& world = group_.world();
  std::optional<std::string> problem;
  try {
    work();
  } catch (const OutOfMemory& error) {
    problem = fmt::format("{} {}needs {} bytes and has {} available {}", world.who(world.rank()),
                          share_.fits() ? fmt::format("{}, though it ", error.what()) : "",
                          share_.bytes.needed, share_.bytes.available, share_.basis);
  }
  if (const auto first = world.first_message(problem)) {
    const int rank = world.first_rank(problem.has_value());
    throw CaseFailure(
        {.reason = fmt::format("does not fit in memory: {}; use {}", *first, how_to_shrink_),
         .shortage = world.value_on(rank, share_.bytes),
         .rank = rank});
  }
}

std::unique_ptr<Executable> Workspace::prepare(const Plan& plan) {
  const World& world = group_.world();
  const bool is_idle = group_.is_idle();
  const MemoryNeed need =
      is_idle ? MemoryNeed{} : MemoryNeed{memory_bytes(plan), backend_.scratch_bytes(plan)};
  how_to_shrink_ = plan.how_to_shrink;
  // Buffers that come later must be checked against what is free. All ranks decide alike, since
  // they register their memory together.
  if (world.any(!is_idle && backend_.needs_room_to_connect(plan))) {
    arena_.reset();
    if (world.any(backend_.is_crowded())) {
      backend_.close_tuned_lanes();
    }
  } else if (world.any(need.buffers > planned_.buffers || plan.buffers.size() > 1 ||
                       plan.registration != registration_)) {
    arena_.reset();
  }
  connect(plan);
  if (arena_ && !has_room_for_scratch(need.scratch)) {
    arena_.reset();
    connect(plan);
  }
  if (!arena_) {
    allocate(plan, need);
  }
  std::unique_ptr<Executable> executable;
  fit_together([&] { executable = arena_->prepare(plan); });
  return executable;
}

void Workspace::release() {
  if (kept_sizes_.empty()) {
    arena_.reset();
  }
}

void Workspace::connect(const Plan& plan) {
  Progress& progress = group_.world().progress();
  progress.enter("the making of the case's communicators");
  if (!group_.is_idle()) {
    backend_.connect(plan);
  }
  progress.enter("the allocation of buffers");
}

// The same on every rank, as a symmetric window must be.
std::uint64_t Workspace::bytes_to_keep(MemoryNeed need) const {
  if (kept_sizes_.empty()) {
    return 0;
  }
  const std::uint64_t room = group_.is_idle()
                                 ? kMaxLayoutBytes
                                 : share_.bytes.available - share_.bytes.needed + need.buffers;
  const auto too_large = kept_sizes_.upper_bound(
      static_cast<std::uint64_t>(group_.world().min(static_cast<double>(room))));
  return too_large == kept_sizes_.begin() ? 0 : *std::prev(too_large);
}

bool Workspace::has_room_for_scratch(std::uint64_t bytes) {
  const World& world = group_.world();
  const bool is_more = bytes > planned_.scratch;
  planned_.scratch = std::max(planned_.scratch, bytes);
  return !world.any(is_more) || !world.any(!share_memory(world, backend_, {0, bytes}).fits());
}

void Workspace::allocate(const Plan& plan, MemoryNeed need) {
  const World& world = group_.world();
  // Ranks on a host share its memory. So all must free theirs before any measures what is free,
  // and all must measure before any allocates.
  world.barrier();
  share_ = share_memory(world, backend_, need);
  fit_together([&] {
    if (!share_.fits()) {
      throw OutOfMemory("");
    }
  });
  const std::uint64_t lasting = std::max(plan.buffers.front().bytes, bytes_to_keep(need));
  std::unique_ptr<Arena> arena;
  fit_together([&] {
    arena = group_.is_idle() ? std::make_unique<IdleArena>()
                             : backend_.allocate(lasting, plan.registration);
  });
  arena_ = std::move(arena);
  planned_ = {lasting, need.scratch};
  registration_ = plan.registration;
}

}  // namespace collbench
