#include <algorithm>
#include <bit>

#include "collbench/backends/mpi/half_kernels.hpp"
#include "collbench/backends/mpi/small_floats.hpp"

namespace collbench {
namespace {

template <typename Format>
void add(const std::uint16_t* in, std::uint16_t* inout, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    inout[i] = Format::narrow(Format::widen(in[i]) + Format::widen(inout[i]));
  }
}

template <typename Format>
void scale(std::uint16_t* sums, std::size_t count, float factor) {
  for (std::size_t i = 0; i < count; ++i) {
    sums[i] = Format::narrow(Format::widen(sums[i]) * factor);
  }
}

template <typename Format>
void widen_all(const std::uint16_t* from, float* to, std::size_t count) {
  std::transform(from, from + count, to, Format::widen);
}

template <typename Format>
void narrow_all(const float* from, std::uint16_t* to, std::size_t count) {
  std::transform(from, from + count, to, Format::narrow);
}

template <typename Half>
HalfKernels loops_with(std::string_view instructions) {
  return {instructions, add<Half>, add<BFloat16>, scale<Half>, widen_all<Half>, narrow_all<Half>};
}

#ifdef __aarch64__
// Every 64-bit Arm converts these in hardware.
struct ArmFloat16 {
  static float widen(std::uint16_t bits) { return std::bit_cast<__fp16>(bits); }
  static std::uint16_t narrow(float value) {
    return std::bit_cast<std::uint16_t>(static_cast<__fp16>(value));
  }
};
#endif

}  // namespace

HalfKernels portable_half_kernels() {
  return loops_with<Float16>("portable");
}

std::vector<HalfKernels> available_half_kernels() {
  std::vector<HalfKernels> kernels = x86_half_kernels();
#ifdef __aarch64__
  kernels.push_back(loops_with<ArmFloat16>("Neon"));
#endif
  kernels.push_back(portable_half_kernels());
  return kernels;
}

const HalfKernels& best_half_kernels() {
  static const HalfKernels best = available_half_kernels().front();
  return best;
}

}  // namespace collbench
