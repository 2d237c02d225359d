#include "collbench/mpi/small_floats.hpp"
#include "collbench/mpi/sum_kernels.hpp"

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

}  // namespace

SumKernels portable_sum_kernels() {
  return {"portable", add<Float16>, add<BFloat16>, scale_float16};
}

std::vector<SumKernels> available_sum_kernels() {
  std::vector<SumKernels> kernels = x86_sum_kernels();
  kernels.push_back(portable_sum_kernels());
  return kernels;
}

}  // namespace collbench
