#include "collbench/runtime/host/cores.hpp"

#include <hwloc/linux.h>

#include <algorithm>
#include <array>
#include <memory>
#include <set>

#include "collbench/runtime/host/topology.hpp"

namespace collbench {
namespace {

CoreSet cores_of_this_thread(hwloc_topology_t topology) {
  const std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)> bound(hwloc_bitmap_alloc(),
                                                                        hwloc_bitmap_free);
  // The portable call would ignore the binding where a site supplies HWLOC_XMLFILE.
  // A container may show other cores than it binds to. The rank then counts as unbound.
  const bool is_known = hwloc_linux_get_tid_cpubind(topology, 0, bound.get()) == 0 &&
                        hwloc_bitmap_iszero(bound.get()) == 0;
  const auto* const set = is_known ? bound.get() : hwloc_topology_get_topology_cpuset(topology);
  CoreSet cores;
  for (int core = hwloc_bitmap_first(set); core >= 0; core = hwloc_bitmap_next(set, core)) {
    cores.push_back(core);
  }
  return cores;
}

}  // namespace

CoreSet own_cores() {
  return cores_of_this_thread(load_topology(false).get());
}

GpuLocality gpu_locality(const std::string& bus_id) {
  const Topology owner = load_topology(true);
  hwloc_topology* const topology = owner.get();
  // A virtual machine may not show where the GPU is, and then no core is far from it.
  hwloc_obj* const gpu = hwloc_get_pcidev_by_busidstring(topology, (bus_id + ".0").c_str());
  const hwloc_obj* const home =
      gpu == nullptr ? hwloc_get_root_obj(topology) : hwloc_get_non_io_ancestor_obj(topology, gpu);
  std::set<const hwloc_obj*> cores;
  bool is_near = hwloc_bitmap_iszero(home->cpuset) != 0;
  for (const int processor : cores_of_this_thread(topology)) {
    const auto number = static_cast<unsigned int>(processor);
    if (hwloc_obj* const thread = hwloc_get_pu_obj_by_os_index(topology, number)) {
      const auto* const core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, thread);
      cores.insert(core == nullptr ? thread : core);
      is_near = is_near || hwloc_bitmap_isset(home->cpuset, number) != 0;
    }
  }
  std::array<char, 256> near{};
  hwloc_bitmap_list_snprintf(near.data(), near.size(), home->cpuset);
  return {cores.size(), is_near, near.data()};
}

CoreUse core_use(const CoreSet& own, std::span<const CoreSet> machine, std::size_t online) {
  CoreUse use{.cores = own.size()};
  std::set<int> anywhere;
  for (const CoreSet& other : machine) {
    use.ranks += std::ranges::includes(own, other) ? 1U : 0U;
    anywhere.insert(other.begin(), other.end());
  }
  // A rank with a whole socket counts as bound, if that keeps it off some other rank's cores.
  use.unbound = own.size() > 1 && own.size() >= (machine.size() > 1 ? anywhere.size() : online);
  if (machine.size() > anywhere.size() && !use.is_oversubscribed()) {
    use.cores = anywhere.size();
    use.ranks = machine.size();
  }
  return use;
}

}  // namespace collbench
