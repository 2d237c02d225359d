#include "collbench/backends/mpi/backend.hpp"

#include <fmt/format.h>

#include "collbench/backends/mpi/calls.hpp"
#include "collbench/backends/mpi/executable.hpp"
#include "collbench/backends/mpi/half_kernels.hpp"
#include "collbench/backends/mpi/host_memory.hpp"
#include "collbench/backends/mpi/lane.hpp"
#include "collbench/backends/mpi/mpich_workaround.hpp"
#include "collbench/backends/mpi/steady_state.hpp"
#include "collbench/runtime/host/proc.hpp"

namespace collbench {
namespace {

// MPICH aborts when its pool of 2^18 requests runs out, and calls in flight draw on it too.
constexpr std::size_t kMaxPersistentRequests = 100'000;

std::optional<std::string> why_overflow(const Plan& plan, bool oversubscribed) {
  for (const Action& action : plan.actions) {
    for (const Call& call : action.calls()) {
      if (const auto release =
              release_without_overflow(call.operation, call.member.ranks,
                                       runs_blocking(action.calls(), plan, oversubscribed))) {
        return fmt::format(
            "{} overflows in this {} of 2 GiB or more; use smaller tensors, or MPICH {}",
            mpi_library_version(), mpi_call_name(call.operation), *release);
      }
    }
  }
  return std::nullopt;
}

// Arm's kernel gives numbers in place of a name.
std::string processor_name() {
  const auto field = [](std::string_view key) { return proc_field("/proc/cpuinfo", key); };
  if (const auto part = field("CPU part"); part && !field("model name")) {
    return fmt::format("Arm CPU {}:{}", field("CPU implementer").value_or(""), *part);
  }
  return field("model name").value_or("CPU");
}

class MpiBackend final : public Backend {
 public:
  MpiBackend(const Group& group, const Timeline& timeline)
      : context_{.group = group, .timeline = timeline} {}

  BackendInfo describe() const override {
    return {.name = "mpi",
            .device = fmt::format("{} (host memory)", processor_name()),
            .clock = "steady host clock",
            .versions = {{"sum_instructions", "16-bit sums",
                          std::string(best_half_kernels().instructions)}}};
  }

  const LibraryControls& controls() const override { return context_.controls; }

  std::string_view call_name(const Operation& operation) const override {
    return mpi_call_name(operation);
  }

  BufferRules buffer_rules() const override { return mpi_buffer_rule; }

  std::optional<std::string> why_unsupported(const Plan& plan) const override {
    if (plan.registration != Registration::none) {
      return "--register is for NCCL's GPU buffers; drop it, or --backend mpi";
    }
    if (auto why = plan.library.empty() ? std::nullopt : context_.controls.why_unsupported(plan)) {
      return why;
    }
    if (!kHasMpi4 && (plan.recorded || find_call(plan, needs_large_counts) != nullptr)) {
      return fmt::format("{} needs MPI 4, which {} does not provide; build with MPICH 4 or newer",
                         plan.recorded ? "--graph" : "a size of 2^31 elements or more",
                         mpi_library_version());
    }
    const auto calls_in = [](const Action& action) { return action.calls().size(); };
    if (plan.recorded && sum_of(plan.actions, calls_in) > kMaxPersistentRequests) {
      return fmt::format(
          "--graph on MPI is limited to {} tensors; drop it, pack them, or use fewer",
          kMaxPersistentRequests);
    }
    if (plan.recorded && find_call(plan, cannot_be_replayed) != nullptr) {
      return fmt::format(
          "{} cannot replay an out-of-place gather on one rank; drop --graph or use more ranks",
          mpi_library_version());
    }
    return why_overflow(plan, context_.group.oversubscribed());
  }

  std::unique_ptr<Backend> for_group(const Group& group) const override {
    return std::make_unique<MpiBackend>(group, context_.timeline);
  }

  void connect(const Plan& plan) override {
    const Group& group = context_.group;
    for (const Lane& lane : plan.lanes) {
      if (!context_.lanes.contains(lane)) {
        context_.lanes.emplace(
            lane, lane.group.empty() ? group.duplicate()
                                     : Communicator::of_ranks(group.communicator(), lane.group));
      }
    }
  }

  std::vector<MemoryPool> memory_pools() const override { return host_memory_pools(cgroups_); }
  std::uint64_t scratch_bytes(const Plan& plan) const override { return mpi_scratch_bytes(plan); }

  std::unique_ptr<Arena> allocate(std::uint64_t bytes, Registration /*registration*/) override {
    return make_mpi_arena(bytes, context_);
  }

 private:
  MpiContext context_;
  std::vector<MemoryCgroup> cgroups_ = memory_cgroups();
};

}  // namespace

std::unique_ptr<Backend> make_mpi_backend(const Group& group, const Timeline& timeline) {
  reach_steady_state(group.world());
  return std::make_unique<MpiBackend>(group, timeline);
}

}  // namespace collbench
