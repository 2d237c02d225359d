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

ChosenBackend on_host(const Options& options, const Group& group, const Timeline& timeline,
                      std::string reason) {
  ChosenBackend chosen{make_mpi_backend(group, timeline), std::move(reason)};
  if (options.schedule.profile) {
    chosen.notes.emplace_back(
        "--profile calls no CUDA profiler on mpi; the NVTX range `measure` spans the timed "
        "repeats");
  }
  return chosen;
}

std::optional<int> wanted_device(const Options& options, const World& world) {
  const Member local = world.local();
  world.refuse_together([&] {
    if (!options.devices.empty() &&
        options.devices.size() < static_cast<std::size_t>(local.ranks)) {
      throw InputError(fmt::format(
          "--devices lists {} for the {} ranks on {}; give one for each rank of a host",
          count_of(options.devices.size(), "GPU"), local.ranks, world.host(world.rank())));
    }
  });
  if (!options.devices.empty()) {
    return options.devices[static_cast<std::size_t>(local.rank)];
  }
  if (!options.compat || !options.compat->device) {
    return std::nullopt;
  }
  // With -g, NCCL_TESTS_DEVICE names the first of consecutive GPUs.
  return *options.compat->device + (options.gpus_in_a_process() > 1 ? local.rank : 0);
}

// What rules out falling back to host memory, if anything does.
const char* what_needs_gpus(const Options& options, const GpuAssignment& gpus) {
  if (options.backend == BackendChoice::nccl) {
    return "--backend nccl";
  }
  if (!options.devices.empty()) {
    return "--devices";
  }
  if (options.registration != Registration::none) {
    return "--register";
  }
  if (gpus.any_broken) {
    return "NCCL";
  }
  // That table's parsers would take the host's times for those of the GPUs.
  return options.compat && gpus.any_gpu ? "--compat nccl-tests" : nullptr;
}

// FSDP2 puts its collectives ahead of the compute, and DDP, FSDP1 and DeepSpeed do not. A layout
// of shards is taken to be FSDP2's, as with --model.
int stream_priority(const Options& options) {
  const bool is_fsdp2 = options.source.scheme
                            ? options.source.scheme == Scheme::fsdp2
                            : options.collective == CollectiveId::allgather ||
                                  options.collective == CollectiveId::reducescatter;
  return options.overlap_us && is_fsdp2 ? -1 : 0;
}

}  // namespace

std::vector<VersionLine> backend_libraries() {
  const GpuLibraries gpu = describe_gpu_libraries();
  return {{"MPI", mpi_library_version()},
          {"CUDA", gpu.cuda},
          {"NCCL", gpu.nccl},
          {"NVTX", Timeline::has_nvtx() ? "built in" : "not built in"}};
}

ChosenBackend choose_backend(const Options& options, const Group& group, const Timeline& timeline) {
  if (options.backend == BackendChoice::mpi) {
    return on_host(options, group, timeline, kAskedFor);
  }
  const World& world = group.world();
  const GpuAssignment gpus =
      assign_gpus(survey_gpus(world, wanted_device(options, world)), options.share_gpu);
  if (const char* const option = what_needs_gpus(options, gpus);
      gpus.problem && option != nullptr) {
    const bool can_stay = options.devices.empty() && options.registration == Registration::none;
    throw InputError(fmt::format("{} cannot run ({}); to time MPI on host memory instead, {}",
                                 option, gpus.problem->text(),
                                 can_stay ? "use --backend mpi" : "drop the options for GPUs"));
  }
  if (gpus.problem && !gpus.any_gpu) {
    return on_host(options, group, timeline, gpus.problem->text());
  }
  if (gpus.problem) {
    ChosenBackend chosen = on_host(options, group, timeline, gpus.problem->headline);
    chosen.notes.push_back(fmt::format("these are times of MPI on host memory, not of the GPUs: {}",
                                       gpus.problem->details));
    return chosen;
  }
  const NcclSettings settings{
      .gpus = gpus,
      .host_clock = options.compat.has_value(),
      .several_lanes = world.size() > 1 && std::ranges::max(options.launches.lanes) > 1,
      .nccl_allocates = options.compat.has_value(),
      .stream_priority = stream_priority(options)};
  ChosenBackend chosen{make_nccl_backend(group, timeline, settings),
                       options.backend == BackendChoice::nccl ? kAskedFor : "every rank has a GPU"};
  chosen.shares_gpus = gpus.shared;
  return chosen;
}

}  // namespace collbench
