#include "collbench/backends/mpi/host_conversion.hpp"

#include <algorithm>
#include <array>

#include "collbench/backends/mpi/half_kernels.hpp"
#include "collbench/backends/mpi/small_floats.hpp"
#include "collbench/backends/mpi/widest_vectors.hpp"

namespace collbench {
namespace {

COLLBENCH_WIDEST_VECTORS void widen_all(DType dtype, const void* from, float* to,
                                        std::size_t count) {
  if (dtype == DType::float16) {
    return best_half_kernels().widen_float16(static_cast<const std::uint16_t*>(from), to, count);
  }
  if (dtype == DType::float64) {
    std::transform(static_cast<const double*>(from), static_cast<const double*>(from) + count, to,
                   [](double value) { return static_cast<float>(value); });
    return;
  }
  visit_small_float(dtype, [=](auto format) {
    using Format = decltype(format);
    const auto* const bits = static_cast<const typename Format::Bits*>(from);
    std::transform(bits, bits + count, to, [](auto each) { return Format::widen(each); });
  });
}

COLLBENCH_WIDEST_VECTORS void narrow_all(const float* from, DType dtype, void* to,
                                         std::size_t count) {
  if (dtype == DType::float16) {
    return best_half_kernels().narrow_float16(from, static_cast<std::uint16_t*>(to), count);
  }
  if (dtype == DType::float64) {
    std::copy_n(from, count, static_cast<double*>(to));
    return;
  }
  visit_small_float(dtype, [=](auto format) {
    using Format = decltype(format);
    std::transform(from, from + count, static_cast<typename Format::Bits*>(to),
                   [](float value) { return Format::narrow(value); });
  });
}

}  // namespace

void convert_floats(DType from_type, const void* from, DType to_type, void* to, std::size_t count) {
  if (from_type == DType::float32) {
    return narrow_all(static_cast<const float*>(from), to_type, to, count);
  }
  if (to_type == DType::float32) {
    return widen_all(from_type, from, static_cast<float*>(to), count);
  }
  alignas(64) std::array<float, 1024> floats;
  for (std::size_t first = 0; first < count; first += floats.size()) {
    const std::size_t some = std::min(floats.size(), count - first);
    widen_all(from_type, static_cast<const std::byte*>(from) + first * info(from_type).bytes,
              floats.data(), some);
    narrow_all(floats.data(), to_type, static_cast<std::byte*>(to) + first * info(to_type).bytes,
               some);
  }
}

}  // namespace collbench
