// The matrices of bench_links, and what is slow in them.
#pragma once

#include "collbench/results/result.hpp"

namespace collbench {

struct Run;

// By sender, then by receiver. A link that was not measured is empty.
using LinkMatrix = std::vector<std::vector<std::optional<double>>>;

struct SlowSpot {
  std::string kind;  // sends, receives, link, host_latency or link_latency.
  int rank = 0;
  std::optional<int> peer;  // For a link.
  double ratio = 0;         // To the median of the links that it is compared with.
  std::string message;      // Such as "slow: host-4 sends at 25% of the median".
};

// Links that are slow beside the fastest. If they are the majority, as between racks, no host or
// link stands out from the median.
struct Unevenness {
  std::size_t links = 0;
  double ratio = 0;
};

struct LinkMap {
  LinkMatrix bandwidth;       // In GB/s, from the median repeat.
  LinkMatrix best_bandwidth;  // From the fastest repeat.
  LinkMatrix latency_us;
  bool is_noisy = false;       // Ranks waited for cores or for a GPU.
  double bytes = 1;            // The size of one transfer.
  std::vector<SlowSpot> slow;  // Hosts first. A link is named only if no slow host explains it.
  std::optional<Unevenness> unevenness;
};

// Fills in `slow` and `unevenness` from the rest.
void diagnose_links(LinkMap& map, const std::vector<LinkEnd>& ends);

// Builds and diagnoses the map from the cases so far. It is empty unless the run measures links.
LinkMap link_map(const Run& run);

}  // namespace collbench
