// Which parts of a cluster account for the slow and failed runs of one test.
#pragma once

#include <cstddef>
#include <vector>

#include "collbench/results/check.hpp"

namespace collbench {

// All of a test's runs on the same parts. For a transfer, that is one direction of a link.
struct Route {
  std::vector<const Measurement*> tries;
  double best = 0;  // The highest bandwidth, since a disturbance only ever slows a run.
  std::size_t failures = 0;
  bool is_bad = false;     // It failed at least once, or it was slow every time.
  std::size_t blames = 0;  // How many of its ends are blamed.

  const std::vector<HostPart>& parts() const { return tries.front()->parts; }
};

// A part, with the routes on which it has one role. Only a transfer has two roles.
struct Suspect {
  HostPart part;
  bool receives = false;
  std::vector<std::size_t> routes;
};

// It points into the test.
struct Assessment {
  std::optional<double> typical;
  std::vector<Route> routes;
  std::vector<Suspect> blamed;
  std::vector<Suspect> uncleared;  // All of their routes are bad. Some may be blamed.
};

Assessment assess(const ClusterTest& test);

// Text that is equal for equal parts.
std::string key_of(const HostPart& part);

}  // namespace collbench
