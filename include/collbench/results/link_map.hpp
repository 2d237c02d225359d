#pragma once

// What the results of bench_links come to.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "collbench/results/result.hpp"

namespace collbench {

// By sender, then by receiver. A link that was not measured is empty.
using LinkMatrix = std::vector<std::vector<std::optional<double>>>;

struct LinkMap {
  LinkMatrix bandwidth;       // In GB/s, from the median repeat.
  LinkMatrix best_bandwidth;  // From the fastest.
  LinkMatrix latency_us;
  bool is_noisy = false;  // Ranks waited for cores or for a GPU.
  double bytes = 1;       // Of a transfer.
};

LinkMap link_map(const Run& run);

struct SlowSpot {
  enum class Kind : std::uint8_t { sends, receives, link, host_latency, link_latency };

  Kind kind = Kind::sends;
  std::size_t end = 0;
  std::optional<std::size_t> peer;  // For a link.
  double ratio = 0;                 // To the median of the links that it is held against.
};

// Hosts first. A link is named only if no slow host accounts for it.
std::vector<SlowSpot> find_slow_spots(const LinkMap& map);

// Links that are slow beside the fastest. If they are the majority, as between racks, no host or
// link stands out from the median.
struct Unevenness {
  std::size_t links = 0;
  double ratio = 0;
};

std::optional<Unevenness> find_unevenness(const LinkMap& map);

// Such as "slow: host-4 sends at 25% of the median".
std::string slow_spot_text(const SlowSpot& spot, const std::vector<LinkEnd>& ends);

}  // namespace collbench
