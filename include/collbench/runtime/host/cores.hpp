#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace collbench {

// The hardware threads that a rank may run on, by the operating system's numbers, in order.
using CoreSet = std::vector<int>;

CoreSet own_cores();

struct CoreUse {
  std::size_t cores = 0;
  std::size_t ranks = 0;  // The ranks that can run only on those cores, including this one.
  bool unbound = false;

  bool is_oversubscribed() const { return ranks > cores; }
};

// `machine` has the cores of every rank on this machine, which has `online` hardware threads.
CoreUse core_use(const CoreSet& own, std::span<const CoreSet> machine, std::size_t online);

struct GpuLocality {
  std::size_t cores = 0;    // The physical cores that this rank may run on.
  bool any_is_near = true;  // Whether one of them is attached to the GPU's part of the machine.
  std::string near;         // The hardware threads that are, such as "0-47,96-143".
};

// `bus_id` is the GPU's PCI address, such as "0000:1b:00".
GpuLocality gpu_locality(const std::string& bus_id);

}  // namespace collbench
