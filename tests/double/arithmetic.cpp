#include "arithmetic.hpp"

#include <cuda_fp8.h>

#include <algorithm>
#include <cstdint>
#include <type_traits>

namespace gpu_double {
namespace {

template <typename Visitor>
auto visit_type(ncclDataType_t type, Visitor visit) {
  switch (static_cast<int>(type)) {
    case ncclInt8:
      return visit(std::int8_t{});
    case ncclUint8:
      return visit(std::uint8_t{});
    case ncclInt32:
      return visit(std::int32_t{});
    case ncclUint32:
      return visit(std::uint32_t{});
    case ncclInt64:
      return visit(std::int64_t{});
    case ncclUint64:
      return visit(std::uint64_t{});
    case ncclFloat16:
      return visit(__half{});
    case ncclBfloat16:
      return visit(__nv_bfloat16{});
    case ncclFloat32:
      return visit(float{});
    case ncclFloat64:
      return visit(double{});
    case kFloat8E4M3:
      return visit(__nv_fp8_e4m3{});
    case kFloat8E5M2:
      return visit(__nv_fp8_e5m2{});
    default:
      violation("the double does not know this data type");
  }
}

template <typename Element>
Element combine(Element left, Element right, ncclRedOp_t op) {
  using Wide = std::conditional_t<std::is_arithmetic_v<Element>, Element, float>;
  // Integers wrap.
  using Ring = std::conditional_t<std::is_integral_v<Element>, std::uint64_t, Wide>;
  const auto one = static_cast<Wide>(left);
  const auto other = static_cast<Wide>(right);
  if (op == ncclMin || op == ncclMax) {
    return (one < other) == (op == ncclMin) ? left : right;
  }
  return static_cast<Element>(op == ncclProd ? static_cast<Ring>(one) * static_cast<Ring>(other)
                                             : static_cast<Ring>(one) + static_cast<Ring>(other));
}

// An average of floats scales each operand first; one of integers divides at the end.
template <typename Element>
Bytes reduce_as(const Bytes& blocks, int ranks, ncclRedOp_t op) {
  const std::size_t count = blocks.size() / sizeof(Element) / static_cast<std::size_t>(ranks);
  const auto operand = [&](std::size_t index) {
    Element element = reinterpret_cast<const Element*>(blocks.data())[index];
    if constexpr (!std::is_integral_v<Element>) {
      using Scalar = std::conditional_t<std::is_same_v<Element, double>, double, float>;
      element = op == ncclAvg
                    ? combine(element, Element(static_cast<Scalar>(1.0 / ranks)), ncclProd)
                    : element;
    }
    return element;
  };
  Bytes result(count * sizeof(Element));
  for (std::size_t i = 0; i < count; ++i) {
    Element total = operand(i);
    for (std::size_t next = i + count; next < blocks.size() / sizeof(Element); next += count) {
      total = combine(total, operand(next), op);
    }
    if constexpr (std::is_integral_v<Element>) {
      total = op == ncclAvg ? static_cast<Element>(total / static_cast<Element>(ranks)) : total;
    }
    reinterpret_cast<Element*>(result.data())[i] = total;
  }
  return result;
}

}  // namespace

std::size_t element_bytes(ncclDataType_t type) {
  return visit_type(type, [](auto element) { return sizeof element; });
}

Bytes reduce_blocks(const Bytes& blocks, int ranks, ncclDataType_t type, ncclRedOp_t op) {
  require(op <= ncclAvg, "the double does not know this reduction");
  return visit_type(type,
                    [&](auto element) { return reduce_as<decltype(element)>(blocks, ranks, op); });
}

}  // namespace gpu_double
