#include "collbench/app/backend_choice.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "collbench/backends/mpi/backend.hpp"
#include "collbench/backends/nccl/backend.hpp"
#include "collbench/base/errors.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

constexpr const char* kAskedFor = "asked for with --backend";

ChosenBackend on_host(const Request& request, const Group& group, const Timeline& timeline,
                      std::string reason) {
  ChosenBackend chosen{make_mpi_backend(group, timeline), std::move(reason)};
  if (request.schedule.profile) {
    chosen.notes.emplace_back(
        "--profile calls no CUDA profiler on mpi; the NVTX range `measure` spans the timed "
        "repeats");
  }
  return chosen;
}

std::optional<int> wanted_device(const Request& request, const World& world) {
  const Member local = world.local();
  world.refuse_together([&] {
    if (!request.devices.empty() &&
        request.devices.size() < static_cast<std::size_t>(local.ranks)) {
      throw InputError(
          "--devices lists {} for the {} ranks on {}; give one for each rank of a host",
          count_of(request.devices.size(), "GPU"), local.ranks, world.host(world.rank()));
    }
  });
  if (!request.devices.empty()) {
    return request.devices[static_cast<std::size_t>(local.rank)];
  }
  if (!request.first_device) {
    return std::nullopt;
  }
  return *request.first_device + (request.ranks_to_start > 1 ? local.rank : 0);
}

// What rules out falling back to host memory, if anything does.
const char* what_needs_gpus(const Request& request, const GpuAssignment& gpus) {
  if (request.backend == BackendChoice::nccl) {
    return "--backend nccl";
  }
  if (!request.devices.empty()) {
    return "--devices";
  }
  if (request.registration != Registration::none) {
    return "--register";
  }
  if (gpus.any_broken) {
    return "NCCL";
  }
  return gpus.any_gpu ? request.option_that_rules_out_host : nullptr;
}

}  // namespace

std::vector<VersionLine> backend_libraries() {
  const GpuLibraries gpu = describe_gpu_libraries();
  return {{"MPI", mpi_library_version()},
          {"CUDA", gpu.cuda},
          {"NCCL", gpu.nccl},
          {"NVTX", Timeline::has_nvtx() ? "built in" : "not built in"}};
}

ChosenBackend choose_backend(const Request& request, BackendChoice choice, const Group& group,
                             const Timeline& timeline) {
  if (choice == BackendChoice::mpi) {
    return on_host(request, group, timeline,
                   request.backend == choice ? kAskedFor : "NCCL cannot start");
  }
  const World& world = group.world();
  const GpuAssignment gpus =
      assign_gpus(survey_gpus(world, wanted_device(request, world)), request.share_gpu);
  if (const char* const option = what_needs_gpus(request, gpus);
      gpus.problem && option != nullptr) {
    const bool can_stay = request.devices.empty() && request.registration == Registration::none;
    throw InputError("{} cannot run ({}); to time MPI on host memory instead, {}", option,
                     gpus.problem->text(),
                     can_stay ? "use --backend mpi" : "drop the options for GPUs");
  }
  if (gpus.problem && !gpus.any_gpu) {
    return on_host(request, group, timeline, gpus.problem->text());
  }
  if (gpus.problem) {
    ChosenBackend chosen = on_host(request, group, timeline, gpus.problem->headline);
    chosen.notes.push_back(fmt::format("these are times of MPI on host memory, not of the GPUs: {}",
                                       gpus.problem->details));
    return chosen;
  }
  NcclSettings settings = request.nccl;
  settings.gpus = gpus;
  settings.several_lanes = world.size() > 1 && std::ranges::max(request.launches.lanes) > 1;
  settings.overlaps_groups = request.overlap_us && request.source.parallel.framework;
  ChosenBackend chosen{make_nccl_backend(group, timeline, settings),
                       request.backend == BackendChoice::nccl ? kAskedFor : "every rank has a GPU"};
  chosen.shares_gpus = gpus.shared;
  return chosen;
}

}  // namespace collbench
