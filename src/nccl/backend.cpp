#include "collbench/nccl/backend.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "collbench/nccl/arena.hpp"
#include "collbench/nccl/calls.hpp"
#include "collbench/nccl/platform.hpp"
#include "collbench/nccl/support.hpp"
#include "collbench/workload/errors.hpp"

namespace collbench {
namespace {

constexpr int kOverwrite = 1;
constexpr int kKeepUsersValue = 0;

int version_code(cudaError_t (*query)(int*)) {
  int code = 0;
  return query(&code) == cudaSuccess ? code : 0;
}

std::string cuda_version(cudaError_t (*query)(int*)) {
  const int code = version_code(query);
  return code == 0 ? "none" : fmt::format("{}.{}", code / 1000, code % 1000 / 10);
}

cudaDeviceProp properties_of(int device) {
  cudaDeviceProp properties{};
  check_cuda(cudaGetDeviceProperties(&properties, device), "cudaGetDeviceProperties");
  return properties;
}

// 90 for sm_90.
int architecture_of(int device) {
  const cudaDeviceProp properties = properties_of(device);
  return 10 * properties.major + properties.minor;
}

// As nvidia-smi prints it.
std::string uuid_of(const cudaDeviceProp& properties) {
  std::string text = "GPU";
  std::size_t position = 0;
  for (const char byte : properties.uuid.bytes) {
    const bool starts_group =
        position == 0 || (position >= 4 && position <= 10 && position % 2 == 0);
    text += fmt::format("{}{:02x}", starts_group ? "-" : "", static_cast<unsigned char>(byte));
    ++position;
  }
  return text;
}

std::string why_no_gpu(cudaError_t code) {
  if (code == cudaSuccess || code == cudaErrorNoDevice) {
    return "CUDA finds no device (see nvidia-smi and CUDA_VISIBLE_DEVICES)";
  }
  if (code != cudaErrorInsufficientDriver) {
    return cudaGetErrorString(code);
  }
  // CUDA gives this one code for an old driver and for none at all.
  const std::string driver = cuda_version(cudaDriverGetVersion);
  if (driver == "none") {
    return "no NVIDIA driver is installed";
  }
  return fmt::format(
      "the driver supports CUDA {}, but this build needs {}.{}; update the driver "
      "or build with an older toolkit",
      driver, CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
}

// NCCL refuses two ranks on one GPU of one host, so each rank poses as a host of its own and they
// talk over sockets. NCCL reads these once, so this comes before its first call.
void let_ranks_share_gpus(const World& world) {
  setenv("NCCL_HOSTID", fmt::format("collbench-rank-{}", world.rank()).c_str(), kOverwrite);
  setenv("NCCL_NET", "Socket", kKeepUsersValue);
  setenv("NCCL_IB_DISABLE", "1", kKeepUsersValue);
  for (const char* feature : {"NCCL_NVLS_ENABLE", "NCCL_MNNVL_ENABLE", "NCCL_RAS_ENABLE"}) {
    setenv(feature, "0", kKeepUsersValue);
  }
  if (world.local().ranks == world.size()) {
    setenv("NCCL_SOCKET_IFNAME", "lo", kKeepUsersValue);
  }
}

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
    context_.lanes.emplace_back(context_.nccl, group, 0);
  }

  BackendInfo describe() const override {
    const cudaDeviceProp properties = properties_of(device_);
    return {.name = gpu_backend_name(),
            .device = properties.name,
            .device_id = uuid_,
            .device_number = device_,
            .bus_id = fmt::format("{:04x}:{:02x}:{:02x}", properties.pciDomainID,
                                  properties.pciBusID, properties.pciDeviceID),
            .clock = context_.settings.host_clock ? "steady host clock" : "CUDA events",
            .versions = {{"nccl_version", "NCCL", context_.nccl.version()},
                         {"cuda_runtime_version", "CUDA", cuda_version(cudaRuntimeGetVersion)},
                         {"cuda_driver_version", "driver for CUDA",
                          cuda_version(cudaDriverGetVersion)}},
            .bytes_taken_at_start = at_start_.total - at_start_.free};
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
    return why_nccl_cannot(plan, context_.nccl, oldest_gpu_);
  }

  std::vector<std::string> caveats(const Plan& plan) const override {
    return nccl_caveats(plan, context_.nccl, oldest_driver_, context_.settings.several_lanes);
  }

  std::unique_ptr<Backend> for_group(const Group& group) const override {
    return std::make_unique<NcclBackend>(group, context_.timeline, context_.nccl, device_,
                                         context_.settings);
  }

  void connect(const Plan& plan) override {
    for (auto& lanes = context_.lanes_for(plan); lanes.size() < plan.lanes;) {
      lanes.emplace_back(context_.nccl, context_.group, lanes.size());
    }
  }

  std::vector<MemoryPool> memory_pools() const override {
    return {{"the GPU's memory", uuid_, gpu_memory().free}};
  }

  // NCCL makes a communicator's buffers at each algorithm's first use, and cannot recover there.
  std::uint64_t scratch_bytes(const Plan& plan) const override {
    constexpr std::uint64_t kForALane = 512U << 20U;
    constexpr std::uint64_t kSmallestShare = 64;
    const std::uint64_t for_nccl =
        plan.lanes * std::min<std::uint64_t>(kForALane, at_start_.total / kSmallestShare);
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
  std::string uuid_ = uuid_of(properties_of(device_));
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

std::vector<RankGpus> survey_gpus(const World& world, std::optional<int> wanted) {
  int count = 0;
  const cudaError_t code = cudaGetDeviceCount(&count);
  RankGpus own{.wanted = wanted};
  for (int device = 0; code == cudaSuccess && device < count; ++device) {
    own.uuids.push_back(uuid_of(properties_of(device)));
  }
  if (own.uuids.empty()) {
    own.why_none = why_no_gpu(code);
  }
  return share_gpu_views(world, own);
}

std::unique_ptr<Backend> make_nccl_backend(const Group& group, const Timeline& timeline,
                                           const NcclSettings& settings) {
  const World& world = group.world();
  // NCCL registers the buffers of a graph with the network, lets go of them some time after the
  // graph is gone, and knows them by address alone. The next case, whose memory may have the same
  // address, would then be sent from the freed memory.
  setenv("NCCL_GRAPH_REGISTER", "0", kKeepUsersValue);
  if (settings.gpus.shared) {
    let_ranks_share_gpus(world);
  }
  NcclLibrary nccl{};
  world.refuse_together([&] { nccl = load_nccl(); });
  // Ranks would differ in their calls, and in which cases they can run.
  if (const double oldest = world.min(nccl.version_code); oldest != world.max(nccl.version_code)) {
    world.refuse_together([&] {
      if (nccl.version_code == oldest) {
        throw InputError(fmt::format(
            "NCCL {} on {} is older than on other ranks; give every rank the same LD_LIBRARY_PATH",
            nccl.version(), world.host(world.rank())));
      }
    });
  }
  // Without it, ranks can start the lanes' kernels in different orders, fill their GPUs, and
  // deadlock. It adds to the cost of every launch, so runs with one lane go without.
  if (settings.several_lanes && !nccl.is_before(26)) {
    setenv(kLaunchOrderVariable, "1", kKeepUsersValue);
  }
  world.progress().enter("the start of CUDA and NCCL (ncclCommInitRank)");
  // Before any call that makes a context, or every rank would leave one on GPU 0.
  const int device = settings.gpus.devices.at(static_cast<std::size_t>(world.rank()));
  check_cuda(cudaSetDevice(device), fmt::format("cudaSetDevice({})", device));
  return std::make_unique<NcclBackend>(group, timeline, nccl, device, settings);
}

}  // namespace collbench
