#include "collbench/backends/mpi/host_arithmetic.hpp"

#include "collbench/backends/mpi/half_kernels.hpp"
#include "collbench/backends/mpi/small_floats.hpp"
#include "collbench/backends/mpi/widest_vectors.hpp"

namespace collbench {
namespace {

template <typename Format>
void combine(Reduction reduction, const void* in, void* inout, std::size_t count) {
  using Bits = typename Format::Bits;
  const auto for_each_pair = [=](auto operation) {
    const auto* const left = static_cast<const Bits*>(in);
    auto* const right = static_cast<Bits*>(inout);
    for (std::size_t i = 0; i < count; ++i) {
      right[i] = Format::narrow(operation(Format::widen(left[i]), Format::widen(right[i])));
    }
  };
  switch (reduction) {
    case Reduction::prod:
      return for_each_pair([](float left, float right) { return left * right; });
    case Reduction::min:
      return for_each_pair([](float left, float right) { return left < right ? left : right; });
    case Reduction::max:
      return for_each_pair([](float left, float right) { return left > right ? left : right; });
    default:
      return for_each_pair([](float left, float right) { return left + right; });
  }
}

COLLBENCH_WIDEST_VECTORS void combine_small_floats(DType dtype, Reduction reduction, const void* in,
                                                   void* inout, std::size_t count) {
  visit_small_float(dtype,
                    [=](auto format) { combine<decltype(format)>(reduction, in, inout, count); });
}

// Calls `visit` with a value of the integer type.
template <typename Visitor>
void visit_whole(DType dtype, Visitor visit) {
  const bool is_signed = info(dtype).numbers == Numbers::signed_whole;
  switch (info(dtype).bytes) {
    case 1:
      return is_signed ? visit(std::int8_t{}) : visit(std::uint8_t{});
    case 4:
      return is_signed ? visit(std::int32_t{}) : visit(std::uint32_t{});
    default:
      return is_signed ? visit(std::int64_t{}) : visit(std::uint64_t{});
  }
}

COLLBENCH_WIDEST_VECTORS void keep_extreme(DType dtype, Reduction reduction, const void* in,
                                           void* inout, std::size_t count) {
  visit_whole(dtype, [=]<typename Whole>(Whole /*type*/) {
    const auto* const left = static_cast<const Whole*>(in);
    auto* const right = static_cast<Whole*>(inout);
    for (std::size_t i = 0; i < count; ++i) {
      right[i] =
          reduction == Reduction::min ? std::min(left[i], right[i]) : std::max(left[i], right[i]);
    }
  });
}

template <typename Element, typename Change>
void change_each(void* data, std::size_t count, Change change) {
  auto* const elements = static_cast<Element*>(data);
  for (std::size_t i = 0; i < count; ++i) {
    elements[i] = static_cast<Element>(change(elements[i]));
  }
}

// Up to 32 bits a double's quotient truncates to the exact one, and unlike integers it vectorises.
COLLBENCH_WIDEST_VECTORS void divide_wholes(DType dtype, void* sums, std::size_t count, int ranks) {
  visit_whole(dtype, [=]<typename Whole>(Whole /*type*/) {
    using Divisor = std::conditional_t<sizeof(Whole) <= 4, double, Whole>;
    change_each<Whole>(sums, count, [=](Whole sum) { return sum / static_cast<Divisor>(ranks); });
  });
}

COLLBENCH_WIDEST_VECTORS void scale_floats(DType dtype, void* sums, std::size_t count,
                                           double factor) {
  const auto single = static_cast<float>(factor);
  if (dtype == DType::float64) {
    return change_each<double>(sums, count, [=](double sum) { return sum * factor; });
  }
  if (dtype == DType::float32) {
    return change_each<float>(sums, count, [=](float sum) { return sum * single; });
  }
  visit_small_float(dtype, [=](auto format) {
    using Format = decltype(format);
    change_each<typename Format::Bits>(
        sums, count, [=](auto sum) { return Format::narrow(Format::widen(sum) * single); });
  });
}

}  // namespace

void combine_elements(DType dtype, Reduction reduction, const void* in, void* inout,
                      std::size_t count) {
  if (!info(dtype).is_float()) {
    return keep_extreme(dtype, reduction, in, inout, count);
  }
  if (is_float8(dtype) || (reduction != Reduction::sum && reduction != Reduction::avg)) {
    return combine_small_floats(dtype, reduction, in, inout, count);
  }
  const HalfKernels& sums = best_half_kernels();
  (dtype == DType::float16 ? sums.float16 : sums.bfloat16)(
      static_cast<const std::uint16_t*>(in), static_cast<std::uint16_t*>(inout), count);
}

void divide_sums(DType dtype, void* sums, std::size_t count, int ranks, double factor) {
  if (dtype == DType::float16) {
    return best_half_kernels().scale_float16(static_cast<std::uint16_t*>(sums), count,
                                             static_cast<float>(factor));
  }
  if (info(dtype).is_float()) {
    return scale_floats(dtype, sums, count, factor);
  }
  divide_wholes(dtype, sums, count, ranks);
}

}  // namespace collbench
