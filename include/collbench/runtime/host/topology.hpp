// For this folder's sources alone, since it includes hwloc.
#pragma once

#include <hwloc.h>

#include <memory>

namespace collbench {

using Topology = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)>;

// Scanning the PCI buses is the slow part, so it is done only on request.
Topology load_topology(bool with_devices);

}  // namespace collbench
