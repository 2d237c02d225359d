#include "collbench/mpi/host_data.hpp"

#include <algorithm>
#include <array>
#include <cstring>

// GCC compiles the function once for each instruction set, and the loader picks one.
#if defined(__x86_64__) && !defined(__clang__)
#define COLLBENCH_WIDEST_VECTORS __attribute__((flatten, target_clones("avx2", "default")))
#else
#define COLLBENCH_WIDEST_VECTORS
#endif

namespace collbench {
namespace {

// Fits the L1 cache, and divides 2^32, so that positions within a block are consecutive.
constexpr std::uint64_t kBlockElements = 2048;

// With the kind and the type constant, pattern_bits has no branches left.
template <typename Bits, DType kDType, PatternKind kKind>
void write_block_as(std::byte* data, std::uint32_t position, std::uint32_t count, Pattern pattern) {
  pattern.dtype = kDType;
  pattern.kind = kKind;
  auto* const elements = reinterpret_cast<Bits*>(data);
  for (std::uint32_t i = 0; i < count; ++i) {
    elements[i] = static_cast<Bits>(pattern_bits(pattern, position + i));
  }
}

template <typename Bits, DType kDType>
void write_block_of(std::byte* data, std::uint32_t position, std::uint32_t count,
                    const Pattern& pattern) {
  switch (pattern.kind) {
    case PatternKind::poison:
      return write_block_as<Bits, kDType, PatternKind::poison>(data, position, count, pattern);
    case PatternKind::copy:
      return write_block_as<Bits, kDType, PatternKind::copy>(data, position, count, pattern);
    case PatternKind::addend:
      return write_block_as<Bits, kDType, PatternKind::addend>(data, position, count, pattern);
    case PatternKind::sum:
      return write_block_as<Bits, kDType, PatternKind::sum>(data, position, count, pattern);
  }
}

COLLBENCH_WIDEST_VECTORS void write_block(std::byte* data, std::uint64_t first,
                                          std::uint64_t elements, const Pattern& pattern) {
  const std::uint32_t position = pattern_position(first);
  const auto count = static_cast<std::uint32_t>(elements);
  switch (pattern.dtype) {
    case DType::float16:
      return write_block_of<std::uint16_t, DType::float16>(data, position, count, pattern);
    case DType::bfloat16:
      return write_block_of<std::uint16_t, DType::bfloat16>(data, position, count, pattern);
    case DType::float32:
      return write_block_of<std::uint32_t, DType::float32>(data, position, count, pattern);
  }
}

}  // namespace

void fill_on_host(std::byte* data, std::uint64_t count, const Pattern& pattern) {
  for (std::uint64_t first = 0; first < count; first += kBlockElements) {
    write_block(data + first * info(pattern.dtype).bytes, first,
                std::min(kBlockElements, count - first), pattern);
  }
}

CheckResult check_on_host(const std::byte* data, std::uint64_t count, const Pattern& pattern) {
  const std::size_t width = info(pattern.dtype).bytes;
  alignas(64) std::array<std::byte, kBlockElements * sizeof(std::uint32_t)> expected;
  CheckResult result;
  for (std::uint64_t first = 0; first < count; first += kBlockElements) {
    const std::uint64_t elements = std::min(kBlockElements, count - first);
    const std::byte* const actual = data + first * width;
    write_block(expected.data(), first, elements, pattern);
    if (std::memcmp(actual, expected.data(), elements * width) == 0) {
      continue;
    }
    for (std::uint64_t i = 0; i < elements; ++i) {
      if (std::memcmp(actual + i * width, expected.data() + i * width, width) != 0 &&
          ++result.wrong == 1) {
        result.first = Mismatch{.index = first + i};
        std::memcpy(&result.first->actual_bits, actual + i * width, width);
      }
    }
  }
  return result;
}

}  // namespace collbench
