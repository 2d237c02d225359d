// What is wrong with a cluster's set-up, from what each rank can see of its own host.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "collbench/core/check/expectation.hpp"

namespace collbench {

// A number that is unknown is 0.
struct RankLinks {
  double gpus = 0;  // That the rank can see.
  double nvlinks = 0;
  bool has_nvswitch = false;
  double architecture = 0;  // 90 for sm_90.
  double gpu_lanes = 0;
  double gpu_most_lanes = 0;
  double gpu_transfers = 0;  // In GT/s.
  double gpu_most_transfers = 0;
  bool has_far_cores = false;

  double rdma_ports = 0;  // The host's active ones.
  double own_ports = 0;   // The GPU's share of those behind its PCIe switch.
  double nic_gbit = 0;    // These are of the NIC nearest to the rank's GPU, or else the fastest.
  double nic_lanes = 0;
  double nic_most_lanes = 0;
  double nic_transfers = 0;
  bool has_far_nic = false;
  bool has_only_dead_ports = false;
  bool has_nvidia_gpu = false;  // On the PCI bus.
};

// A text that is unknown is empty.
struct RankSetup {
  HostPart part;
  std::string gpu;
  std::string driver;
  std::string nccl;
  std::string nic;
  RankLinks links;
};

std::vector<CheckFinding> audit(std::span<const RankSetup> ranks);

// For a check that fell back to host memory, though the hosts have GPUs or are said to.
std::vector<CheckFinding> find_unused_gpus(std::span<const RankSetup> ranks,
                                           const StatedHardware& stated);

// What the links of most ranks allow.
SurveyedLinks usual_links(std::span<const RankSetup> ranks);

}  // namespace collbench
