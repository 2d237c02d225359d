#include "collbench/app/setup_warnings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "collbench/base/text.hpp"
#include "collbench/results/figure.hpp"
#include "collbench/runtime/host/cgroup.hpp"

namespace collbench {
namespace {

using Finding = std::optional<std::string>;

Finding too_few_cores(const World& world) {
  const std::optional<CpuQuota> quota = cpu_quota();
  const std::string cgroup = quota ? cgroup_identity(quota->folder) : "";
  const auto under_quota = std::ranges::count(world.machine().gather(cgroup), cgroup);
  const CoreUse& use = world.cores();
  std::string have;
  if (use.is_oversubscribed()) {
    have = fmt::format("{} ranks on {}", use.ranks, count_of(use.cores, "core"));
  } else if (quota && quota->cores < static_cast<double>(under_quota)) {
    have = fmt::format("{} under a cgroup's quota of {:g} cores", count_of(under_quota, "rank"),
                       quota->cores);
  } else {
    return std::nullopt;
  }
  return fmt::format(
      "there are more ranks than cores, so the times include waiting for a core: the machine of {} "
      "has {}; start fewer ranks there, or give them more cores",
      world.host(world.rank()), have);
}

Finding unbound_ranks(const World& world) {
  const std::vector<int> unbound = world.ranks_with(world.cores().unbound);
  if (unbound.empty()) {
    return std::nullopt;
  }
  return fmt::format(
      "{} {} unbound, so times vary as the system moves ranks between cores; launch with mpirun "
      "-bind-to core, or srun --cpu-bind=cores",
      list_ranks(unbound), unbound.size() == 1 ? "is" : "are");
}

constexpr const char* kBindingForGpus =
    "launch with mpirun -bind-to none, or srun --cpus-per-task=8 --cpu-bind=none, and NCCL places "
    "its own threads near each GPU";

Finding single_core(const World& world, const GpuLocality& locality) {
  const std::vector<int> cramped = world.ranks_with(locality.cores == 1);
  if (cramped.empty()) {
    return std::nullopt;
  }
  return fmt::format(
      "{} can use only one core, so NCCL's proxy thread must take turns with the rank itself; {}",
      list_ranks(cramped), kBindingForGpus);
}

Finding far_cores(const World& world, const GpuLocality& locality) {
  const std::vector<int> far = world.ranks_with(!locality.any_is_near);
  if (locality.any_is_near) {
    return std::nullopt;
  }
  return fmt::format("{} can use no core near the GPU (for {}, processors {} are near); {}",
                     list_ranks(far), world.who(world.rank()), locality.near, kBindingForGpus);
}

Finding shared_gpu(const World& world, const ChosenBackend& chosen) {
  // Several times what a CUDA context takes.
  constexpr std::uint64_t kOwnBytes = std::uint64_t{2} << 30U;
  if (chosen.shares_gpus) {
    return "ranks share a GPU and talk over sockets: the check counts, the times mean nothing";
  }
  const std::uint64_t taken = chosen.backend->describe().bytes_taken_at_start;
  if (taken <= kOwnBytes) {
    return std::nullopt;
  }
  return fmt::format(
      "{} may share its GPU with another job: {} was in use before NCCL started; see nvidia-smi",
      world.who(world.rank()), short_bytes(static_cast<double>(taken)));
}

}  // namespace

std::vector<Warning> warnings_about_setup(const World& world, const ChosenBackend& chosen) {
  std::vector<Warning> timing_warnings;
  const auto add = [&](const char* kind, const Finding& own) {
    if (Finding first = world.first_message(own)) {
      timing_warnings.push_back({kind, std::move(*first)});
    }
  };
  add("oversubscribed", too_few_cores(world));
  if (chosen.backend->describe().device_id.empty()) {
    add("unbound", unbound_ranks(world));
  } else {
    const GpuLocality locality = gpu_locality(chosen.backend->describe().bus_id);
    add("single_core", single_core(world, locality));
    add("far_cores", far_cores(world, locality));
  }
  add("shared_gpu", shared_gpu(world, chosen));
  return timing_warnings;
}

}  // namespace collbench
