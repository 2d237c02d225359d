#include "collbench/mpi/host_data.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "collbench/mpi/widest_vectors.hpp"

namespace collbench {
namespace {

// Fits the L1 cache, and divides 2^32, so that positions within a chunk are consecutive.
constexpr std::uint64_t kChunkElements = 1024;

// Each loop below fixes what its body would branch on, so that it vectorises.

template <PatternKind kKind, bool kIsResult>
void make_numbers_as(std::int32_t* numbers, std::uint32_t position, std::uint32_t count,
                     Pattern pattern) {
  pattern.kind = kKind;
  pattern.is_result = kIsResult;
  for (std::uint32_t i = 0; i < count; ++i) {
    numbers[i] = pattern_number(pattern, position + i);
  }
}

template <bool kIsResult>
void make_numbers(std::int32_t* numbers, std::uint32_t position, std::uint32_t count,
                  const Pattern& pattern) {
  switch (pattern.kind) {
    case PatternKind::sum:
      return make_numbers_as<PatternKind::sum, kIsResult>(numbers, position, count, pattern);
    case PatternKind::pair:
      return make_numbers_as<PatternKind::pair, kIsResult>(numbers, position, count, pattern);
    case PatternKind::product:
      return make_numbers_as<PatternKind::product, kIsResult>(numbers, position, count, pattern);
    default:
      return make_numbers_as<PatternKind::extreme, kIsResult>(numbers, position, count, pattern);
  }
}

template <typename Bits, bool kIsFloat>
void encode_all(Bits* elements, const std::int32_t* numbers, std::uint32_t count,
                Encoding encoding) {
  encoding.bytes = sizeof(Bits);
  encoding.is_float = kIsFloat;
  for (std::uint32_t i = 0; i < count; ++i) {
    elements[i] = static_cast<Bits>(encode(encoding, numbers[i]));
  }
}

template <typename Bits>
void write_chunk_of(Bits* elements, std::uint32_t position, std::uint32_t count,
                    const Pattern& pattern, const std::int32_t* numbers) {
  if (pattern.kind == PatternKind::poison) {
    std::fill_n(elements, count, std::numeric_limits<Bits>::max());
  } else if (pattern.kind == PatternKind::copy) {
    const std::uint32_t key = pattern.key;
    for (std::uint32_t i = 0; i < count; ++i) {
      elements[i] = static_cast<Bits>(copied_bits(key, position + i, sizeof(Bits)));
    }
  } else if (pattern.encoding.is_float) {
    encode_all<Bits, true>(elements, numbers, count, pattern.encoding);
  } else {
    encode_all<Bits, false>(elements, numbers, count, pattern.encoding);
  }
}

COLLBENCH_WIDEST_VECTORS void write_chunk(void* data, std::uint64_t first, std::uint64_t elements,
                                          const Pattern& pattern) {
  const std::uint32_t position = pattern_position(first);
  const auto count = static_cast<std::uint32_t>(elements);
  alignas(64) std::array<std::int32_t, kChunkElements> numbers;
  if (pattern.is_result) {
    make_numbers<true>(numbers.data(), position, count, pattern);
  } else if (pattern.kind != PatternKind::poison && pattern.kind != PatternKind::copy) {
    make_numbers<false>(numbers.data(), position, count, pattern);
  }
  const auto write = [&](auto* typed) {
    write_chunk_of(typed, position, count, pattern, numbers.data());
  };
  switch (pattern.encoding.bytes) {
    case 1:
      return write(static_cast<std::uint8_t*>(data));
    case 2:
      return write(static_cast<std::uint16_t*>(data));
    case 4:
      return write(static_cast<std::uint32_t*>(data));
    default:
      return write(static_cast<std::uint64_t*>(data));
  }
}

}  // namespace

void fill_on_host(std::byte* data, std::uint64_t count, const Pattern& pattern) {
  for (std::uint64_t first = 0; first < count; first += kChunkElements) {
    write_chunk(data + first * info(pattern.dtype).bytes, first,
                std::min(kChunkElements, count - first), pattern);
  }
}

CheckResult check_on_host(const std::byte* data, std::uint64_t count, const Pattern& pattern) {
  const std::size_t width = info(pattern.dtype).bytes;
  alignas(64) std::array<std::byte, kChunkElements * sizeof(std::uint64_t)> expected;
  CheckResult result;
  for (std::uint64_t first = 0; first < count; first += kChunkElements) {
    const std::uint64_t elements = std::min(kChunkElements, count - first);
    const std::byte* const actual = data + first * width;
    write_chunk(expected.data(), first, elements, pattern);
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
