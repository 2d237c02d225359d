#pragma once

#include <map>
#include <optional>
#include <string>

#include "collbench/results/result.hpp"
#include "collbench/results/statistics.hpp"

namespace collbench {

// In 10^9 bytes a second. Both are undefined for a time of zero, and busbw for one rank.
std::optional<double> algorithm_bandwidth(const CaseId& id, double time_us);
std::optional<double> bus_bandwidth(const CaseId& id, double time_us);

struct GroupSpread {
  std::size_t slowest = 0;
  double min_us = 0;
  double max_us = 0;
  std::optional<double> percent;  // How much longer the slowest group takes than the fastest.
};

// Nothing without --groups.
std::optional<GroupSpread> group_spread(const Measurement& measurement);

// A row's counters by name. An undefined figure is left out.
using Counters = std::map<std::string, double>;

// The size of the case, and the bandwidths that this time gives.
Counters rate_counters(const CaseId& id, double time_us);
Counters all_counters(const CaseResult& measured, const Summary& summary);

}  // namespace collbench
