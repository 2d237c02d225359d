#pragma once

#include <cstdint>

namespace collbench {

inline constexpr std::uint64_t kMaxTensors = 1'000'000;
inline constexpr std::uint64_t kMaxCases = 100'000;
inline constexpr std::uint64_t kMaxTensorsInAllCases = 50'000'000;
inline constexpr std::uint64_t kMaxRepeats = 10'000'000;
inline constexpr std::uint64_t kMaxComputeMicroseconds = 100'000'000;
inline constexpr std::uint64_t kMaxStreams = 32;
inline constexpr std::uint64_t kMaxPackedParts = 10'000'000;  // Tensors x their blocks.
inline constexpr std::uint64_t kMaxRanks = 1'000'000;         // Of a trace or a sharding.
inline constexpr std::uint64_t kMaxExpertRanks = 2048;        // Each pair of them has a count.
inline constexpr std::uint64_t kMaxLayers = 4096;
inline constexpr std::uint64_t kMaxSequenceLength = 1U << 24U;
inline constexpr std::uint64_t kMaxMicroBatch = 1U << 16U;
inline constexpr std::uint64_t kMaxMicrobatches = 1U << 16U;
inline constexpr std::uint64_t kMaxDimensions = 64;
inline constexpr std::uint64_t kMaxModelElements = std::uint64_t{1} << 44;  // Times ranks, it fits.
inline constexpr std::uint64_t kMaxSafetensorsHeaderBytes = 100'000'000;
inline constexpr std::uint64_t kMaxTraceTokenBytes = 16U << 20U;
inline constexpr std::uint64_t kMaxJsonDepth = 64;
inline constexpr std::uint64_t kMaxLayoutFileBytes = 256U << 20U;

// Byte counts stay exact as JSON numbers, and sums of buffers cannot overflow.
inline constexpr std::uint64_t kMaxLayoutBytes = std::uint64_t{1} << 53;

// Of a time or a rate in a result file. It is far beyond a real one, and safe to add and multiply.
inline constexpr double kMaxFigure = 1e18;

}  // namespace collbench
