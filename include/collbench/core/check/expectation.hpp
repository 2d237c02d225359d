// The bandwidth that the hardware should give. docs/check.md cites the figures.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "collbench/results/check.hpp"

namespace collbench {

// A kind of host with eight GPUs, and a NIC for each.
struct Hardware {
  std::string_view name;
  std::string_view example;
  double allreduce;  // The bus bandwidth of a large all-reduce inside one host.
  double link_gbit;
};

// What the user says of the hardware.
struct StatedHardware {
  std::optional<Hardware> hardware;
  std::optional<double> link_gbit;
};

// Both throw InputError. A rate is written like 400Gb.
Hardware read_hardware(std::string_view name);
double read_link_rate(std::string_view text);

inline constexpr const char* kHardwareHelp =
    "a100, h100 or h200: published figures, for what the hosts do not tell";
inline constexpr const char* kExpectLinkHelp =
    "Each GPU's or rank's rate to the network, in bits a second, such as 400Gb";

struct Rate {
  double value = 0;
  std::string reason;
};

// What the hosts' own links allow.
struct SurveyedLinks {
  std::optional<Rate> network;  // Of one rank, in Gbit/s.
  bool has_rdma = false;
  int nics = 0;  // The number of such links that a host's ranks have between them.
  bool shares_nics = false;
  std::optional<Rate> nvlink;    // Of one GPU, in GB/s.
  std::optional<double> inside;  // What the all-reduce inside a host has reached.
};

// Sets the test's expectation and its reasoning. One that it has already is replaced only by one
// that the user states outright.
void expect(ClusterTest& test, const StatedHardware& stated, const SurveyedLinks& links = {});

// `is_crowded` says that ranks wait for each other's cores or GPUs.
Tolerance usual_tolerance(bool on_gpus, bool crosses_network, bool is_crowded);

// The share of the expectation that the test must reach.
double pass_mark(const ClusterTest& test);

}  // namespace collbench
