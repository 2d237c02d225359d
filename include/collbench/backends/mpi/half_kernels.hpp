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

// The loops over 16-bit floats for one instruction set.
struct HalfKernels {
  std::string_view instructions;
  SumKernel float16;
  SumKernel bfloat16;
  ScaleKernel scale_float16;
  void (*widen_float16)(const std::uint16_t* from, float* to, std::size_t count);
  void (*narrow_float16)(const float* from, std::uint16_t* to, std::size_t count);
};

// Those that this processor can run, fastest first. The portable ones are always last.
std::vector<HalfKernels> available_half_kernels();

const HalfKernels& best_half_kernels();

HalfKernels portable_half_kernels();

// Empty on other processors.
std::vector<HalfKernels> x86_half_kernels();

}  // namespace collbench
