#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace collbench {

// How to launch a workload.
struct Strategy {
  std::string_view name;
  bool grouped = false;                 // One launch for all the calls of a lane, not one for each.
  std::size_t lanes = 1;                // Streams, each with a communicator of its own.
  bool recorded = false;                // Replayed from a CUDA graph or from persistent requests.
  std::uint64_t batches_per_graph = 1;  // For batches that run back to back.

  bool operator==(const Strategy&) const = default;
};

inline constexpr Strategy kEach{.name = "each", .grouped = false};
inline constexpr Strategy kGrouped{.name = "grouped", .grouped = true};
inline constexpr std::array kStrategies{kEach, kGrouped};

}  // namespace collbench
