#pragma once

// What one thread of the copy kernel does. The test double runs these same functions.
// CUDA sources include this header: C++17 only.

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "collbench/backends/nccl/copy_piece.hpp"
#include "collbench/core/workload/pattern.hpp"

#ifdef __CUDA_ARCH__
#define COLLBENCH_UNROLL _Pragma("unroll")
#else
#define COLLBENCH_UNROLL
#endif

namespace collbench {
namespace copy_body {

inline constexpr std::uint32_t kWidestAccess = 16;
// Loads that a thread has in flight: as many as fill 16 registers. Fewer leave the memory idle.
template <std::size_t kBytes>
inline constexpr std::uint32_t kLoadsAtOnce = kBytes < 4 ? 16 : 64 / kBytes;

// Plain words, so that it is moved with one instruction.
template <std::size_t kBytes>
struct alignas(kBytes) Access {
  using Word = std::conditional_t<kBytes >= 4, std::uint32_t,
                                  std::conditional_t<kBytes == 2, std::uint16_t, std::uint8_t>>;
  Word words[kBytes / sizeof(Word)];
};

template <typename From, typename To, std::uint32_t kCount>
COLLBENCH_HOST_DEVICE inline Access<kCount * sizeof(To)> convert(
    const Access<kCount * sizeof(From)>& in) {
  if constexpr (std::is_same_v<From, To>) {
    return in;
  } else {
    From from[kCount];
    To to[kCount];
    memcpy(static_cast<void*>(from), &in, sizeof in);
    COLLBENCH_UNROLL
    for (std::uint32_t i = 0; i < kCount; ++i) {
      to[i] = static_cast<To>(static_cast<float>(from[i]));
    }
    Access<kCount * sizeof(To)> out;
    memcpy(&out, static_cast<const void*>(to), sizeof out);
    return out;
  }
}

// Neighbouring threads take neighbouring groups of kCount elements.
template <typename From, typename To, std::uint32_t kCount>
COLLBENCH_HOST_DEVICE inline void move_groups(const From* from, To* to, std::uint32_t groups,
                                              std::uint32_t thread) {
  const auto* const in = reinterpret_cast<const Access<kCount * sizeof(From)>*>(from);
  auto* const out = reinterpret_cast<Access<kCount * sizeof(To)>*>(to);
  constexpr std::uint32_t kLoads = kLoadsAtOnce<kCount * sizeof(From)>;
  for (std::uint32_t first = thread; first < groups; first += kLoads * kThreadsPerCopy) {
    Access<kCount * sizeof(From)> held[kLoads] = {};
    COLLBENCH_UNROLL
    for (std::uint32_t load = 0; load < kLoads; ++load) {
      if (first + load * kThreadsPerCopy < groups) {
        held[load] = in[first + load * kThreadsPerCopy];
      }
    }
    COLLBENCH_UNROLL
    for (std::uint32_t load = 0; load < kLoads; ++load) {
      if (first + load * kThreadsPerCopy < groups) {
        out[first + load * kThreadsPerCopy] = convert<From, To, kCount>(held[load]);
      }
    }
  }
}

// The elements from an address up to the next boundary of a group.
template <std::uint32_t kCount, typename Element>
COLLBENCH_HOST_DEVICE inline std::uint32_t to_boundary(const Element* address) {
  return static_cast<std::uint32_t>(0 -
                                    reinterpret_cast<std::uintptr_t>(address) / sizeof(Element)) %
         kCount;
}

// In the largest groups, up to kCount, whose boundaries fall on the same elements of both sides.
template <typename From, typename To, std::uint32_t kCount>
COLLBENCH_HOST_DEVICE inline void move(const From* from, To* to, std::uint32_t count,
                                       std::uint32_t thread) {
  std::uint32_t head = to_boundary<kCount>(from);
  if constexpr (kCount > 1) {
    if (head != to_boundary<kCount>(to)) {
      // Conversions skip the widths between, which would multiply their code.
      return move < From, To, std::is_same_v<From, To> ? kCount / 2 : 1 > (from, to, count, thread);
    }
  }
  head = head < count ? head : count;
  const std::uint32_t groups = (count - head) / kCount;
  move_groups<From, To, kCount>(from + head, to + head, groups, thread);
  // Head and tail together have fewer elements than there are threads.
  const std::uint32_t odd = thread < head ? thread : thread + groups * kCount;
  if (kCount > 1 && odd < count) {
    *reinterpret_cast<Access<sizeof(To)>*>(to + odd) =
        convert<From, To, 1>(*reinterpret_cast<const Access<sizeof(From)>*>(from + odd));
  }
}

template <typename Visitor>
auto visit_float(DType dtype, Visitor visit) {
  switch (dtype) {
    case DType::float16:
      return visit(__half{});
    case DType::bfloat16:
      return visit(__nv_bfloat16{});
    case DType::float32:
      return visit(float{});
    case DType::float64:
      return visit(double{});
    case DType::float8e4m3:
      return visit(__nv_fp8_e4m3{});
    default:
      return visit(__nv_fp8_e5m2{});
  }
}

}  // namespace copy_body

COLLBENCH_HOST_DEVICE inline std::byte* locate(const CopyBatch& batch, std::uint32_t buffer,
                                               std::uint64_t offset) {
  return (buffer == 0 ? batch.lasting : batch.starts[buffer]) + offset;
}

template <typename From, typename To>
COLLBENCH_HOST_DEVICE inline void copy_piece(const void* from, void* to, std::uint32_t count,
                                             std::uint32_t thread) {
  constexpr std::size_t kWider = sizeof(From) > sizeof(To) ? sizeof(From) : sizeof(To);
  copy_body::move<From, To, copy_body::kWidestAccess / kWider>(static_cast<const From*>(from),
                                                               static_cast<To*>(to), count, thread);
}

// Calls `visit` with a value of each of the two types for copy_piece. Equal types are bytes.
template <typename Visitor>
auto visit_copy_types(DType from_type, DType to_type, Visitor visit) {
  if (from_type == to_type) {
    return visit(std::uint8_t{}, std::uint8_t{});
  }
  return copy_body::visit_float(from_type, [&](auto from) {
    return copy_body::visit_float(to_type, [&](auto to) {
      if constexpr (std::is_same_v<decltype(from), decltype(to)>) {
        return visit(std::uint8_t{}, std::uint8_t{});
      } else {
        return visit(from, to);
      }
    });
  });
}

}  // namespace collbench
