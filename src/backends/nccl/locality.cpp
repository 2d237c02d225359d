#include "collbench/backends/nccl/locality.hpp"

#include <hwloc.h>

#include <array>
#include <memory>
#include <set>

namespace collbench {

std::optional<Locality> locality_of(const CoreSet& processors, const std::string& bus_id) {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) {
    return std::nullopt;
  }
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(topology,
                                                                          hwloc_topology_destroy);
  // Under Slurm, the GPU's own cores may lie outside the task's cgroup.
  hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_WHOLE_SYSTEM);
  hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
  if (hwloc_topology_load(topology) != 0) {
    return std::nullopt;
  }
  // A virtual machine may not show where the GPU is, and then no core is far from it.
  hwloc_obj* const gpu = hwloc_get_pcidev_by_busidstring(topology, (bus_id + ".0").c_str());
  const hwloc_obj* const home =
      gpu == nullptr ? hwloc_get_root_obj(topology) : hwloc_get_non_io_ancestor_obj(topology, gpu);
  std::set<const hwloc_obj*> cores;
  bool is_near = hwloc_bitmap_iszero(home->cpuset) != 0;
  for (const int processor : processors) {
    const auto number = static_cast<unsigned int>(processor);
    if (hwloc_obj* const thread = hwloc_get_pu_obj_by_os_index(topology, number)) {
      const auto* const core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, thread);
      cores.insert(core == nullptr ? thread : core);
      is_near = is_near || hwloc_bitmap_isset(home->cpuset, number) != 0;
    }
  }
  std::array<char, 256> near{};
  hwloc_bitmap_list_snprintf(near.data(), near.size(), home->cpuset);
  return Locality{cores.size(), is_near, near.data()};
}

}  // namespace collbench
