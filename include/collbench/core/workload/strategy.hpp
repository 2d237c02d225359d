#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace collbench {

// Which tensors become one collective.
enum class Fusion : std::uint8_t {
  none,
  all,      // A lane's tensors, packed into a staging buffer.
  buckets,  // Consecutive tensors, packed until they reach the limit.
  small,    // Tensors under the limit, packed.
  storage,  // A lane's tensors, which are stored flat and so need no copy.
};

// How to launch a workload.
struct Strategy {
  std::string_view name;
  bool grouped = false;  // One launch for all the calls of a lane, not one for each.
  Fusion fusion = Fusion::none;
  std::uint64_t limit_bytes = 0;        // Counts whole tensors, in their stored type.
  std::size_t lanes = 1;                // Streams, each with a communicator of its own.
  bool recorded = false;                // Replayed from a CUDA graph or from persistent requests.
  std::uint64_t batches_per_graph = 1;  // For batches that run back to back.

  bool has_limit() const { return fusion == Fusion::buckets || fusion == Fusion::small; }
  bool packs() const { return fusion == Fusion::all || has_limit(); }
  bool operator==(const Strategy&) const = default;
};

inline constexpr Strategy kEach{.name = "each"};
inline constexpr Strategy kGrouped{.name = "grouped", .grouped = true};
inline constexpr Strategy kFlat{.name = "flat", .fusion = Fusion::all};
inline constexpr Strategy kBucketed{.name = "bucketed", .fusion = Fusion::buckets};
inline constexpr Strategy kHybrid{.name = "hybrid", .grouped = true, .fusion = Fusion::small};
inline constexpr Strategy kContiguous{.name = "contiguous", .fusion = Fusion::storage};
inline constexpr std::array kStrategies{kEach, kGrouped, kFlat, kBucketed, kHybrid, kContiguous};

}  // namespace collbench
