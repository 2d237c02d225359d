#include "collbench/backends/mpi/host_data.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "collbench/backends/mpi/widest_vectors.hpp"

namespace collbench {
namespace {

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
void write_values_as(Bits* elements, std::uint32_t position, std::uint32_t count, Pattern pattern,
                     const std::int32_t* numbers) {
  if (pattern.kind == PatternKind::poison) {
    std::fill_n(elements, count, std::numeric_limits<Bits>::max());
  } else if (pattern.kind == PatternKind::copy) {
    pattern.encoding.bytes = sizeof(Bits);
    for (std::uint32_t i = 0; i < count; ++i) {
      elements[i] = static_cast<Bits>(copied_bits(pattern, position + i));
    }
  } else if (pattern.encoding.is_float) {
    encode_all<Bits, true>(elements, numbers, count, pattern.encoding);
  } else {
    encode_all<Bits, false>(elements, numbers, count, pattern.encoding);
  }
}

// `count` is at most kRunElements.
COLLBENCH_WIDEST_VECTORS void write_values(void* data, std::uint32_t position, std::uint32_t count,
                                           const Pattern& pattern) {
  alignas(64) std::array<std::int32_t, kRunElements> numbers;
  if (pattern.is_result) {
    make_numbers<true>(numbers.data(), position, count, pattern);
  } else if (pattern.kind != PatternKind::poison && pattern.kind != PatternKind::copy) {
    make_numbers<false>(numbers.data(), position, count, pattern);
  }
  const auto write = [&](auto* typed) {
    write_values_as(typed, position, count, pattern, numbers.data());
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

// Calls `visit(first, elements, values)` for each run. A long region works out each sequence once,
// and a short one only the windows that it needs.
template <typename Visit>
void for_each_run(std::uint64_t count, const Pattern& pattern, Visit visit) {
  const std::size_t width = pattern.encoding.bytes;
  alignas(64) std::array<std::byte, kSequenceValues * sizeof(std::uint64_t)> values;
  for (std::uint64_t first = 0; first < count; first += kRunElements) {
    const auto elements =
        static_cast<std::uint32_t>(std::min<std::uint64_t>(kRunElements, count - first));
    const std::uint32_t place = place_in_sequence(pattern, first);
    std::byte* const window = values.data() + place * width;
    if (count <= kSequenceValues) {
      write_values(window, place, elements, pattern);
    } else if (first % kSequenceElements == 0) {
      for (std::uint32_t done = 0; done < kSequenceValues; done += kRunElements) {
        write_values(values.data() + done * width, sequence_start(first) + done, kRunElements,
                     pattern);
      }
    }
    visit(first, elements, window);
  }
}

}  // namespace

void fill_on_host(std::byte* data, std::uint64_t count, const Pattern& pattern) {
  const std::size_t width = pattern.encoding.bytes;
  for_each_run(count, pattern,
               [&](std::uint64_t first, std::size_t elements, const std::byte* values) {
                 std::memcpy(data + first * width, values, elements * width);
               });
}

CheckResult check_on_host(const std::byte* data, std::uint64_t count, const Pattern& pattern) {
  const std::size_t width = pattern.encoding.bytes;
  CheckResult result;
  for_each_run(count, pattern,
               [&](std::uint64_t first, std::size_t elements, const std::byte* expected) {
                 const std::byte* const actual = data + first * width;
                 if (std::memcmp(actual, expected, elements * width) == 0) {
                   return;
                 }
                 for (std::uint64_t i = 0; i < elements; ++i) {
                   if (std::memcmp(actual + i * width, expected + i * width, width) != 0 &&
                       ++result.wrong == 1) {
                     result.first = Mismatch{.index = first + i};
                     std::memcpy(&result.first->actual_bits, actual + i * width, width);
                   }
                 }
               });
  return result;
}

}  // namespace collbench
