#pragma once

#include <optional>
#include <string>

#include "collbench/core/plan/backend.hpp"
#include "collbench/runtime/host/cores.hpp"

namespace collbench {

// Where these processors lie, seen from the GPU at that PCI address, such as "0000:1b:00". Nothing
// if hwloc cannot read the machine.
std::optional<Locality> locality_of(const CoreSet& processors, const std::string& bus_id);

}  // namespace collbench
