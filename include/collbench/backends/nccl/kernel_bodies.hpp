#pragma once

// What one thread of the fill and check kernels does. The test double runs these same functions.
// CUDA sources include this header: C++17 only.

#include <cstdint>

#include "collbench/core/workload/pattern.hpp"

namespace collbench {

// Regions are cut into pieces, and a block of threads takes one piece. That evens out the work
// between tensors of a few bytes and of gigabytes.
inline constexpr std::uint32_t kPieceElements = 1U << 16U;
inline constexpr std::uint32_t kPiecesPerLaunch = 4096;
inline constexpr std::uint32_t kThreadsPerPiece = 256;

struct Piece {
  void* data;
  std::uint64_t first;  // The index of its first element within the pattern.
  std::uint32_t count;
  Pattern pattern;
};

// The types are those of CUDA's atomics.
struct Tally {
  unsigned long long wrong = 0;
  unsigned long long first = ~0ULL;  // Piece number x kPieceElements + element.
};

COLLBENCH_HOST_DEVICE inline void store_element(const Piece& piece, std::uint32_t i,
                                                std::uint64_t bits) {
  switch (piece.pattern.encoding.bytes) {
    case 1:
      static_cast<std::uint8_t*>(piece.data)[i] = static_cast<std::uint8_t>(bits);
      break;
    case 2:
      static_cast<std::uint16_t*>(piece.data)[i] = static_cast<std::uint16_t>(bits);
      break;
    case 4:
      static_cast<std::uint32_t*>(piece.data)[i] = static_cast<std::uint32_t>(bits);
      break;
    default:
      static_cast<std::uint64_t*>(piece.data)[i] = bits;
  }
}

COLLBENCH_HOST_DEVICE inline std::uint64_t load_element(const Piece& piece, std::uint32_t i) {
  switch (piece.pattern.encoding.bytes) {
    case 1:
      return static_cast<const std::uint8_t*>(piece.data)[i];
    case 2:
      return static_cast<const std::uint16_t*>(piece.data)[i];
    case 4:
      return static_cast<const std::uint32_t*>(piece.data)[i];
    default:
      return static_cast<const std::uint64_t*>(piece.data)[i];
  }
}

COLLBENCH_HOST_DEVICE inline void fill_piece(const Piece& piece, std::uint32_t thread,
                                             std::uint32_t threads) {
  for (std::uint32_t i = thread; i < piece.count; i += threads) {
    store_element(piece, i, pattern_bits(piece.pattern, piece.first + i));
  }
}

COLLBENCH_HOST_DEVICE inline Tally check_piece(const Piece& piece, std::uint32_t number,
                                               std::uint32_t thread, std::uint32_t threads) {
  Tally tally;
  for (std::uint32_t i = thread; i < piece.count; i += threads) {
    if (load_element(piece, i) != pattern_bits(piece.pattern, piece.first + i) &&
        ++tally.wrong == 1) {
      tally.first = static_cast<unsigned long long>(number) * kPieceElements + i;
    }
  }
  return tally;
}

}  // namespace collbench
