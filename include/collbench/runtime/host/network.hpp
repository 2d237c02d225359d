// This host's network cards, and its PCIe links. A number that Linux does not tell is 0.
#pragma once

#include <optional>
#include <string>

namespace collbench {

struct PcieLink {
  double lanes = 0;
  double most_lanes = 0;
  double transfers = 0;  // In GT/s.
  double most_transfers = 0;
};

// `bus_id` is an address without its function, such as "0000:1b:00".
PcieLink pcie_link(const std::string& bus_id);

struct Nic {
  std::string name;
  double gbit = 0;
  PcieLink pcie;
  bool is_far = false;  // It is on another NUMA node than the GPU.
};

struct HostNetwork {
  int nvidia_gpus = 0;  // On the PCI bus, whether or not they work.
  int rdma_devices = 0;
  int rdma_ports = 0;  // The active ones.
  int own_ports = 0;  // Those of them behind the GPU's PCIe switch, for each GPU there, rounded up.
  std::optional<Nic> nic;
};

// The NIC is the one that a library would take: RDMA before Ethernet, then the nearest to the GPU
// if its address is not empty, then the fastest. Among equals, the ranks of a host take turns.
HostNetwork survey_network(const std::string& gpu_bus_id, int local_rank);

// What this host has sent through the kernel's IP stack, which RDMA bypasses.
double ip_bytes_sent();

}  // namespace collbench
