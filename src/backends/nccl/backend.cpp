#include "collbench/backends/nccl/backend.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "collbench/backends/nccl/arena.hpp"
#include "collbench/backends/nccl/calls.hpp"
#include "collbench/backends/nccl/gpu_survey.hpp"
#include "collbench/backends/nccl/observer.hpp"
#include "collbench/backends/nccl/platform.hpp"
#include "collbench/backends/nccl/support.hpp"
#include "collbench/backends/nccl/variables.hpp"
#include "collbench/base/errors.hpp"

namespace collbench {
namespace {

struct GpuMemory {
  std::size_t free = 0;
  std::size_t total = 0;
};

GpuMemory gpu_memory() {
  GpuMemory memory;
  check_cuda(cudaMemGetInfo(&memory.free, &memory.total), "cudaMemGetInfo");
  return memory;
}

class NcclBackend final : public Backend {
 public:
  NcclBackend(const Group& group, const Timeline& timeline, const NcclLibrary& nccl, int device,
              const NcclSettings& settings)
      : device_(device),
        oldest_gpu_(static_cast<int>(group.world().min(architecture_of(device)))),
        oldest_driver_(static_cast<int>(group.world().min(version_code(cudaDriverGetVersion)))),
        context_{.group = group, .timeline = timeline, .nccl = nccl, .settings = settings} {
    context_.open_lane({}, false);
    try {
      if (context_.wants_stream_barrier()) {
        context_.choose_stream_barrier();
      }
    } catch (const LibraryError& error) {
      // Unwinding would destroy the communicator, which waits for the failed collective.
      group.world().watchdog().fail(error.what());
    }
  }

  BackendInfo describe() const override {
    BackendInfo info{
        .name = gpu_backend_name(),
        .device = properties_.name,
        .device_id = uuid_,
        .device_number = device_,
        .bus_id = fmt::format("{:04x}:{:02x}:{:02x}", properties_.pciDomainID, properties_.pciBusID,
                              properties_.pciDeviceID),
        .clock = context_.settings.host_clock ? "steady host clock" : "CUDA events",
        .versions = {{"nccl_version", "NCCL", context_.nccl.version()},
                     {"cuda_runtime_version", "CUDA", cuda_version(cudaRuntimeGetVersion)},
                     {"cuda_driver_version", "driver for CUDA",
                      cuda_version(cudaDriverGetVersion)}},
        .bytes_taken_at_start = at_start_.total - at_start_.free,
        .orders_launches = orders_launches(context_.nccl)};
    if (const auto mode = compute_mode_of(device_)) {
      info.versions.push_back({"cuda_compute_mode", "compute mode", *mode});
    }
    const NcclSettings& settings = context_.settings;
    if (!settings.variables_set.empty()) {
      info.notes.push_back(fmt::format("collbench set {}", fmt::join(settings.variables_set, " ")));
    }
    if (settings.stream_priority != 0) {
      info.notes.push_back(fmt::format("collectives run on streams of priority {}, as FSDP2's do",
                                       settings.stream_priority));
    }
    if (settings.would_observe && !settings.observes) {
      info.notes.emplace_back(
          "NCCL's choice of algorithm is not shown, which needs NCCL 2.27.5 and no other "
          "NCCL_PROFILER_PLUGIN");
    }
    if (context_.wants_stream_barrier() && !context_.stream_barrier) {
      info.notes.emplace_back(
          "NCCL_ALGO or NCCL_PROTO allows no collective that lines the GPUs up, so the times "
          "include the skew of MPI's barrier");
    }
    return info;
  }

  const LibraryControls& controls() const override { return context_.controls; }
  bool observes_library() const override { return context_.settings.observes; }

  std::uint64_t cache_bytes() const override {
    return static_cast<std::uint64_t>(properties_.l2CacheSize);
  }

  bool registers_memory(const Plan& plan) const override {
    return plan.recorded || plan.registration != Registration::none;
  }

  std::string_view call_name(const Operation& operation) const override {
    return nccl_call_name(operation, context_.nccl);
  }

  std::optional<std::string> why_unsupported(const Plan& plan) const override {
    try {
      if (plan.computes) {
        load_cublas();
      }
    } catch (const InputError& missing) {
      return missing.what();
    }
    if (auto why = plan.library.empty() ? std::nullopt : context_.controls.why_unsupported(plan)) {
      return why;
    }
    return why_nccl_cannot(plan, context_.nccl, oldest_gpu_);
  }

  std::vector<std::string> caveats(const Plan& plan) const override {
    return nccl_caveats(plan, context_.nccl, oldest_driver_, context_.settings.several_lanes);
  }

  std::unique_ptr<Backend> for_group(const Group& group) const override {
    return std::make_unique<NcclBackend>(group, context_.timeline, context_.nccl, device_,
                                         context_.settings);
  }

  bool needs_room_to_connect(const Plan& plan) const override {
    return !context_.is_connected(plan) &&
           (is_crowded() || gpu_memory().free < at_start_.total / 2);
  }

  // A communicator also takes multicast objects and queue pairs, of which a node has only so many.
  bool is_crowded() const override {
    constexpr std::size_t kMostTunedLanes = 32;
    const auto is_tuned = [](const NcclLane& each) { return !each.lane().choice.is_default(); };
    return count_where(context_.lanes, is_tuned) + count_where(context_.graph_lanes, is_tuned) >=
               kMostTunedLanes ||
           gpu_memory().free < at_start_.total / 8;
  }

  void close_tuned_lanes() override {
    context_.graph_lanes.close_tuned();
    context_.lanes.close_tuned();
  }

  void connect(const Plan& plan) override { context_.connect(plan); }

  std::vector<MemoryPool> memory_pools() const override {
    return {{"the GPU's memory", uuid_, gpu_memory().free}};
  }

  // NCCL makes a communicator's buffers at each algorithm's first use, and cannot recover there.
  std::uint64_t scratch_bytes(const Plan& plan) const override {
    constexpr std::uint64_t kForALane = 512U << 20U;
    constexpr std::uint64_t kSmallestShare = 64;
    const std::uint64_t for_nccl =
        context_.controls.lanes_of(plan).size() *
        std::min<std::uint64_t>(kForALane, at_start_.total / kSmallestShare);
    return (plan.member.ranks == 1 ? 0 : for_nccl) +
           (plan.computes && !context_.compute ? ComputeLane::kBytes : 0);
  }

  std::unique_ptr<Arena> allocate(std::uint64_t bytes, Registration registration) override {
    return std::make_unique<NcclArena>(context_, bytes, registration);
  }

  void start_profiler() override { check_cuda(cudaProfilerStart(), "cudaProfilerStart"); }
  void stop_profiler() override { check_cuda(cudaProfilerStop(), "cudaProfilerStop"); }

 private:
  int device_;
  cudaDeviceProp properties_ = properties_of(device_);
  std::string uuid_ = uuid_of(properties_);
  GpuMemory at_start_ = gpu_memory();
  int oldest_gpu_;
  int oldest_driver_;
  NcclContext context_;
};

}  // namespace

GpuLibraries describe_gpu_libraries() {
  const std::string driver = cuda_version(cudaDriverGetVersion);
  GpuLibraries found{
      fmt::format("{}.{}, {}", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10,
                  driver == "none" ? "no driver" : fmt::format("driver for CUDA {}", driver))};
  try {
    const NcclLibrary nccl = load_nccl();
    found.nccl = fmt::format("{} from {}", nccl.version(), nccl.file());
  } catch (const InputError& missing) {
    found.nccl = missing.what();
  }
  found.nccl += fmt::format(" (header {}.{}.{})", NCCL_MAJOR, NCCL_MINOR, NCCL_PATCH);
  return found;
}

std::unique_ptr<Backend> make_nccl_backend(const Group& group, const Timeline& timeline,
                                           const NcclSettings& settings) {
  const World& world = group.world();
  NcclLibrary nccl{};
  world.refuse_together([&] { nccl = load_nccl(); });
  // With different versions, ranks would make different calls and support different cases.
  if (const double oldest = world.min(nccl.version_code); oldest != world.max(nccl.version_code)) {
    world.refuse_together([&] {
      if (nccl.version_code == oldest) {
        throw InputError(
            "NCCL {} on {} is older than on other ranks; give every rank the same LD_LIBRARY_PATH",
            nccl.version(), world.host(world.rank()));
      }
    });
  }
  NcclSettings own = settings;
  own.variables_set = set_nccl_variables(world, nccl, settings);
  own.observes = !world.any(!settings.would_observe || nccl.is_before(27, 5) ||
                            is_configured(kProfilerVariable));
  world.progress().enter("the start of CUDA and NCCL (ncclCommInitRank)");
  // Before any call that makes a context, or every rank would leave one on GPU 0.
  const int device = settings.gpus.devices.at(static_cast<std::size_t>(world.rank()));
  const std::optional<std::string> mode = compute_mode_of(device);
  check_cuda(
      cudaSetDevice(device),
      fmt::format("cudaSetDevice({}){}", device,
                  mode ? fmt::format(" in the compute mode {} (see nvidia-smi -c)", *mode) : ""));
  return std::make_unique<NcclBackend>(group, timeline, nccl, device, own);
}

}  // namespace collbench
