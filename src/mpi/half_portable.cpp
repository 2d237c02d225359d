#include "collbench/mpi/half_kernels.hpp"
#include "collbench/mpi/small_floats.hpp"

namespace collbench {
namespace {

template <typename Format>
void add(const std::uint16_t* in, std::uint16_t* inout, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    inout[i] = Format::narrow(Format::widen(in[i]) + Format::widen(inout[i]));
  }
}

void scale_float16(std::uint16_t* sums, std::size_t count, float factor) {
  for (std::size_t i = 0; i < count; ++i) {
    sums[i] = Float16::narrow(Float16::widen(sums[i]) * factor);
  }
}

void widen_float16(const std::uint16_t* from, float* to, std::size_t count) {
  std::transform(from, from + count, to, Float16::widen);
}

void narrow_float16(const float* from, std::uint16_t* to, std::size_t count) {
  std::transform(from, from + count, to, Float16::narrow);
}

}  // namespace

HalfKernels portable_half_kernels() {
  return {"portable", add<Float16>, add<BFloat16>, scale_float16, widen_float16, narrow_float16};
}

std::vector<HalfKernels> available_half_kernels() {
  std::vector<HalfKernels> kernels = x86_half_kernels();
  kernels.push_back(portable_half_kernels());
  return kernels;
}

const HalfKernels& best_half_kernels() {
  static const HalfKernels best = available_half_kernels().front();
  return best;
}

}  // namespace collbench
