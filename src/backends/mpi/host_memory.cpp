#include "collbench/backends/mpi/host_memory.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <climits>

#include "collbench/base/text.hpp"
#include "collbench/runtime/host/proc.hpp"

namespace collbench {
namespace {

std::optional<std::uint64_t> bytes_in(const std::string& path, std::string_view key) {
  const std::string field = proc_field(path, key).value_or("");
  const auto kibibytes = parse_digits(split(field, ' ').front());
  return kibibytes ? std::optional(*kibibytes * 1024) : std::nullopt;
}

template <typename Resource>
void add_process_limit(std::vector<MemoryPool>& pools, Resource resource, const char* used_key,
                       const char* name) {
  rlimit limit{};
  if (getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    const std::uint64_t most = limit.rlim_cur;
    const std::uint64_t used = bytes_in("/proc/self/status", used_key).value_or(0);
    pools.push_back(
        {.name = name, .free_bytes = most - std::min(most, used), .counts_untouched = true});
  }
}

// The peak resident sizes of MPICH 4.0 on 2 to 4 ranks, for long messages.
std::uint64_t scratch_of(const Call& call) {
  const Member member = call.member;
  const Operation& operation = call.operation;
  const std::uint64_t whole = operation.whole_bytes(member.ranks);
  const std::uint64_t block = operation.size.largest() * info(operation.dtype).bytes;
  if (member.ranks == 1) {
    return 0;
  }
  switch (operation.collective) {
    case CollectiveId::allreduce: {
      const bool halves = std::has_single_bit(static_cast<unsigned>(member.ranks)) &&
                          (whole <= INT_MAX || info(operation.dtype).bytes > 2);
      return halves ? whole / 2 : whole;
    }
    case CollectiveId::reduce:
      return member.rank == operation.root ? whole : whole + whole / 2;
    case CollectiveId::reducescatter:
      return block;
    case CollectiveId::alltoall:
      return call.in_place ? block : 0;
    case CollectiveId::gather:
    case CollectiveId::scatter: {
      // An inner rank of the binomial tree holds the blocks of those below it.
      const int place = (member.rank - operation.root + member.ranks) % member.ranks;
      const int below = std::min(place & -place, member.ranks - place);
      return below > 1 ? block * static_cast<std::uint64_t>(below) : 0;
    }
    default:
      return 0;
  }
}

// The unused ends of the buffers that are mapped anew in each repeat, and the page tables.
std::uint64_t paging_bytes(const Plan& plan) {
  constexpr std::uint64_t kPageTableEntry = 8;
  const auto page = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
  std::uint64_t unused = 0;
  for (const Buffer& buffer : plan.buffers) {
    unused += buffer.allocation == Allocation::once ? 0 : (page - buffer.bytes % page) % page;
  }
  return unused + (memory_bytes(plan) + unused) / (page / kPageTableEntry);
}

}  // namespace

std::vector<MemoryPool> host_memory_pools(const std::vector<MemoryCgroup>& cgroups) {
  std::vector<MemoryPool> pools;
  if (const auto available = bytes_in("/proc/meminfo", "MemAvailable")) {
    pools.push_back({"the host's memory", "host", *available});
  }
  for (const MemoryCgroup& cgroup : cgroups) {
    pools.push_back(
        {"the cgroup " + cgroup.folder, cgroup_identity(cgroup.folder), cgroup.free_bytes()});
  }
  add_process_limit(pools, RLIMIT_AS, "VmSize", "its address space (ulimit -v)");
  add_process_limit(pools, RLIMIT_DATA, "VmData", "its data segment (ulimit -d)");
  return pools;
}

std::uint64_t mpi_scratch_bytes(const Plan& plan) {
  // A launch gives its scratch space back as it ends, but a persistent request keeps it.
  std::vector<std::uint64_t> streams(plan.streams);
  for (const Action& action : plan.actions) {
    std::uint64_t& most = streams[plan.lanes[action.lane].stream];
    const std::uint64_t bytes = sum_of(action.calls(), scratch_of);
    most = plan.recorded ? most + bytes : std::max(most, bytes);
  }
  return sum_of(streams) + paging_bytes(plan);
}

}  // namespace collbench
