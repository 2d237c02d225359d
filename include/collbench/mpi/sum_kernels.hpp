#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace collbench {

// inout[i] += in[i] on 16-bit floats, rounded to nearest even. No alignment is needed.
using SumKernel = void (*)(const std::uint16_t* in, std::uint16_t* inout, std::size_t count);

// Turns sums into averages.
using ScaleKernel = void (*)(std::uint16_t* sums, std::size_t count, float factor);

struct SumKernels {
  std::string_view instructions;
  SumKernel float16;
  SumKernel bfloat16;
  ScaleKernel scale_float16;
};

// Those that this processor can run, fastest first. The portable ones are always last.
std::vector<SumKernels> available_sum_kernels();

SumKernels portable_sum_kernels();

// Empty on other processors.
std::vector<SumKernels> x86_sum_kernels();

}  // namespace collbench
