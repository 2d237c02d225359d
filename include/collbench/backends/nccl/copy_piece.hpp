#pragma once

// CUDA sources include this header: C++17 only.

#include <cstddef>
#include <cstdint>

namespace collbench {

// Segments are cut into pieces, and a warp takes one piece. A whole block would stand idle on the
// many segments of a few hundred bytes.
inline constexpr std::uint32_t kThreadsPerCopy = 32;
inline constexpr std::uint32_t kCopiesPerBlock = 4;

// Offsets and not pointers, so that the table stays as it is when buffers move.
struct alignas(16) CopyPiece {
  std::uint64_t from_offset;
  std::uint64_t to_offset;
  std::uint32_t from_buffer;
  std::uint32_t to_buffer;
  std::uint32_t count;  // Elements if the copy converts, else bytes.
};

// One launch. The pointers are device pointers.
struct CopyBatch {
  const CopyPiece* pieces;
  std::uint32_t count;
  std::byte* lasting;        // Buffer 0, passed directly to save a load.
  std::byte* const* starts;  // By buffer, if there are others.
};

}  // namespace collbench
