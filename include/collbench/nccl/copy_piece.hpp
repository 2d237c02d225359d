#pragma once

// CUDA sources include this header: C++17 only.

#include <cstdint>

namespace collbench {

// Segments are cut into pieces, and a warp takes one piece. A whole block would stand idle on the
// many segments of a few hundred bytes.
inline constexpr std::uint32_t kThreadsPerCopy = 32;
inline constexpr std::uint32_t kCopiesPerBlock = 4;

struct CopyPiece {
  const void* from;
  void* to;
  std::uint32_t count;  // Elements if the copy converts, else bytes.
};

}  // namespace collbench
