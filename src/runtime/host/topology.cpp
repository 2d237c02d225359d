#include "collbench/runtime/host/topology.hpp"

#include "collbench/base/errors.hpp"

namespace collbench {

Topology load_topology(bool with_devices) {
  hwloc_topology_t handle = nullptr;
  Topology topology(hwloc_topology_init(&handle) == 0 ? handle : nullptr, hwloc_topology_destroy);
  if (topology) {
    // Under Slurm, the cores near a GPU may lie outside the task's cgroup.
    hwloc_topology_set_flags(handle, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    // This component runs the thread on every core in turn, and adds nothing that is used here.
    hwloc_topology_set_components(handle, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc_topology_set_cache_types_filter(handle, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_io_types_filter(
        handle, with_devices ? HWLOC_TYPE_FILTER_KEEP_ALL : HWLOC_TYPE_FILTER_KEEP_NONE);
  }
  if (!topology || hwloc_topology_load(handle) != 0) {
    throw LibraryError("hwloc cannot read this machine's cores; check it with lstopo");
  }
  return topology;
}

}  // namespace collbench
