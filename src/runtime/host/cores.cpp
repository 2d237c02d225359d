#include "collbench/runtime/host/cores.hpp"

#include <sched.h>

#include <algorithm>
#include <set>

namespace collbench {

CoreSet own_cores() {
  // One cpu_set_t holds only 1024, and the call fails on a machine with more.
  constexpr std::size_t kSets = 16;
  std::vector<cpu_set_t> mask(kSets);
  constexpr std::size_t kBytes = kSets * sizeof(cpu_set_t);
  const bool known = sched_getaffinity(0, kBytes, mask.data()) == 0;
  CoreSet cores;
  for (std::size_t core = 0; core < kSets * CPU_SETSIZE; ++core) {
    if (!known || CPU_ISSET_S(core, kBytes, mask.data())) {
      cores.push_back(static_cast<int>(core));
    }
  }
  return cores;
}

CoreUse core_use(const CoreSet& own, std::span<const CoreSet> machine, std::size_t online) {
  CoreUse use{.cores = own.size()};
  std::set<int> anywhere;
  for (const CoreSet& other : machine) {
    use.ranks += std::ranges::includes(own, other) ? 1U : 0U;
    anywhere.insert(other.begin(), other.end());
  }
  // Bound to a socket is bound, as long as that keeps it from some other rank's cores.
  use.unbound = own.size() > 1 && own.size() >= (machine.size() > 1 ? anywhere.size() : online);
  if (machine.size() > anywhere.size() && !use.is_crowded()) {
    use.cores = anywhere.size();
    use.ranks = machine.size();
  }
  return use;
}

}  // namespace collbench
