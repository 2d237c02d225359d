#include "collbench/mpi/backend.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <limits>

#include "collbench/mpi/executable.hpp"
#include "collbench/mpi/steady_state.hpp"
#include "collbench/workload/text.hpp"
#include "collbench/world/proc.hpp"

namespace collbench {
namespace {

// MPICH aborts when its pool of 2^18 requests runs out, and calls in flight draw on it too.
constexpr std::size_t kMaxPersistentRequests = 100'000;

bool needs_large_counts(const Step& step) {
  const auto* launch = std::get_if<Launch>(&step.action);
  return launch != nullptr && std::ranges::any_of(launch->calls, [](const Call& call) {
           return call.operation.count > INT_MAX;
         });
}

class MpiBackend final : public Backend {
 public:
  MpiBackend(const World& world, const Timeline& timeline)
      : context_{.world = world, .timeline = timeline} {
    reach_steady_state(world);
  }

  BackendInfo describe() const override {
    return {.name = "mpi",
            .device = fmt::format("{} (host memory)",
                                  proc_field("/proc/cpuinfo", "model name").value_or("CPU")),
            .clock = "steady host clock",
            .versions = {{"sum_instructions", "16-bit sums", std::string(sum_instructions())}}};
  }

  std::optional<std::string> why_unsupported(const Plan& plan) const override {
    if (!kHasMpi4 && (plan.recorded || std::ranges::any_of(plan.steps, needs_large_counts))) {
      return fmt::format("{} needs MPI 4, which {} does not provide; build with MPICH 4 or newer",
                         plan.recorded ? "--graph" : "a size of 2^31 elements or more",
                         mpi_library_version());
    }
    if (plan.recorded && plan.tensors.size() > kMaxPersistentRequests) {
      return fmt::format("--graph on MPI is limited to {} tensors; drop it or use fewer tensors",
                         kMaxPersistentRequests);
    }
    return std::nullopt;
  }

  // Linux grants more than it has and kills the process later, so allocating proves nothing.
  std::uint64_t free_bytes() const override {
    const std::string field = proc_field("/proc/meminfo", "MemAvailable").value_or("");
    const auto kibibytes = parse_digits(split(field, ' ').front());
    if (!kibibytes) {
      return std::numeric_limits<std::uint64_t>::max();
    }
    return *kibibytes * 1024 / static_cast<std::uint64_t>(context_.world.local().ranks);
  }

  std::unique_ptr<Executable> allocate(const Plan& plan) override {
    return make_mpi_executable(plan, context_);
  }

 private:
  MpiContext context_;
};

}  // namespace

std::unique_ptr<Backend> make_mpi_backend(const World& world, const Timeline& timeline) {
  return std::make_unique<MpiBackend>(world, timeline);
}

}  // namespace collbench
