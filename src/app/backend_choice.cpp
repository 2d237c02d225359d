#include "collbench/app/backend_choice.hpp"

#include <fmt/format.h>

#include "collbench/mpi/backend.hpp"
#include "collbench/nccl/backend.hpp"
#include "collbench/workload/errors.hpp"

namespace collbench {
namespace {

constexpr const char* kAskedFor = "asked for with --backend";

ChosenBackend on_host(const Options& options, const World& world, const Timeline& timeline,
                      std::string reason) {
  ChosenBackend chosen{make_mpi_backend(world, timeline), std::move(reason)};
  if (options.schedule.profile) {
    chosen.notes.emplace_back(
        "--profile calls no CUDA profiler on mpi; the NVTX range `measure` spans the timed "
        "repeats");
  }
  return chosen;
}

}  // namespace

ChosenBackend choose_backend(const Options& options, const World& world, const Timeline& timeline) {
  if (options.backend == BackendChoice::mpi) {
    return on_host(options, world, timeline, kAskedFor);
  }
  const bool required = options.backend == BackendChoice::nccl;
  const GpuAssignment gpus = assign_gpus(survey_gpus(world), options.share_gpu);
  if (gpus.problem && required) {
    throw InputError(
        fmt::format("--backend nccl cannot run ({}); to time MPI on host memory "
                    "instead, use --backend mpi",
                    *gpus.problem));
  }
  if (gpus.problem) {
    ChosenBackend chosen = on_host(options, world, timeline, *gpus.problem);
    if (gpus.any_gpu) {
      chosen.notes.push_back(fmt::format(
          "these are times of MPI on host memory, not of the GPUs ({})", *gpus.problem));
    }
    return chosen;
  }
  ChosenBackend chosen{make_nccl_backend(world, timeline, {.gpus = gpus}),
                       required ? kAskedFor : "every rank has a GPU"};
  if (gpus.shared) {
    chosen.shares_gpus = true;
    chosen.notes.emplace_back(
        "ranks share a GPU and talk over sockets: the check counts, the times mean nothing");
  }
  return chosen;
}

}  // namespace collbench
