#include "collbench/backends/mpi/host_copy.hpp"

#include <algorithm>
#include <cstring>

#include "collbench/backends/mpi/host_conversion.hpp"
#include "collbench/backends/mpi/widest_vectors.hpp"

namespace collbench {
namespace {

constexpr std::uint64_t kCacheLine = 64;

// From here on, memcpy's start-up and the misses at the start of a segment no longer show.
constexpr std::uint64_t kLongSegment = 8192;

void copy_line(std::byte* to, const std::byte* from) {
  using Half = char __attribute__((vector_size(kCacheLine / 2), aligned(1), may_alias));
  const Half low = reinterpret_cast<const Half*>(from)[0];
  const Half high = reinterpret_cast<const Half*>(from)[1];
  reinterpret_cast<Half*>(to)[0] = low;
  reinterpret_cast<Half*>(to)[1] = high;
}

// The processor cannot guess where a later segment starts, so this fetches it as it goes. Stores
// that bypass the caches would be faster here, but the collective would then read from memory.
template <typename... Later>
void copy_short(std::byte* to, const std::byte* from, std::uint64_t bytes, const Later*... later) {
  std::uint64_t done = -reinterpret_cast<std::uintptr_t>(to) % kCacheLine;
  if (done > 0) {
    copy_line(to, from);
  }
  for (; done + kCacheLine < bytes; done += kCacheLine) {
    (__builtin_prefetch(later + done), ...);
    copy_line(to + done, from + done);
  }
  (__builtin_prefetch(later + bytes - 1), ...);
  copy_line(to + bytes - kCacheLine, from + bytes - kCacheLine);
}

COLLBENCH_WIDEST_VECTORS void copy_bytes(std::span<const Segment> segments,
                                         const Storage& storage) {
  for (std::size_t number = 0; number < segments.size(); ++number) {
    const Segment& segment = segments[number];
    std::byte* const to = storage.at(segment.to);
    const std::byte* const from = storage.at(segment.from);
    const auto later = [&](std::size_t lead) -> const Segment& {
      return segments[std::min(number + lead, segments.size() - 1)];
    };
    if (segment.bytes < kCacheLine || segment.bytes >= kLongSegment) {
      std::memcpy(to, from, segment.bytes);
    } else if (segment.bytes < kLongSegment / 4) {
      copy_short(to, from, segment.bytes, storage.at(later(4).from));
    } else {
      copy_short(to, from, segment.bytes, storage.at(later(1).from), storage.at(later(1).to));
    }
  }
}

}  // namespace

void copy_on_host(const Copy& copy, const Storage& storage) {
  const Conversion& types = copy.conversion;
  if (!types.converts()) {
    return copy_bytes(copy.segments, storage);
  }
  for (const Segment& segment : copy.segments) {
    convert_floats(types.from, storage.at(segment.from), types.to, storage.at(segment.to),
                   segment.bytes / info(types.from).bytes);
  }
}

}  // namespace collbench
