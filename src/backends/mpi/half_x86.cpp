#include "collbench/backends/mpi/half_kernels.hpp"

#ifdef __x86_64__

#include <cpuid.h>
#include <immintrin.h>

// GCC 12 warns about the placeholder operands inside its own AVX-512 intrinsics.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

#define COLLBENCH_AVX2 __attribute__((target("avx2,f16c")))
#define COLLBENCH_AVX512 __attribute__((target("avx512f")))

namespace collbench {
namespace {

using Words256 = std::uint32_t __attribute__((vector_size(32)));
using Words512 = std::uint32_t __attribute__((vector_size(64)));
using Floats256 = float __attribute__((vector_size(32)));
using Floats512 = float __attribute__((vector_size(64)));

// The processor's own prefetch starts anew at each page.
[[gnu::always_inline]] inline void fetch_ahead(const std::uint16_t* in,
                                               const std::uint16_t* inout) {
  constexpr std::size_t kLead = 1024;
  __builtin_prefetch(in + kLead);
  __builtin_prefetch(inout + kLead);
}

// The tail goes to the portable kernel.
COLLBENCH_AVX2 void float16_avx2(const std::uint16_t* in, std::uint16_t* inout, std::size_t count) {
  for (; count >= 8; count -= 8, in += 8, inout += 8) {
    if (count % 32 < 8) {  // Once for each cache line.
      fetch_ahead(in, inout);
    }
    auto* const target = reinterpret_cast<__m128i*>(inout);
    const __m256 sum = _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(in))) +
                       _mm256_cvtph_ps(_mm_loadu_si128(target));
    _mm_storeu_si128(target, _mm256_cvtps_ph(sum, _MM_FROUND_TO_NEAREST_INT));
  }
  portable_half_kernels().float16(in, inout, count);
}

COLLBENCH_AVX512 void float16_avx512(const std::uint16_t* in, std::uint16_t* inout,
                                     std::size_t count) {
  for (; count >= 16; count -= 16, in += 16, inout += 16) {
    fetch_ahead(in, inout);
    auto* const target = reinterpret_cast<__m256i*>(inout);
    const __m512 sum = _mm512_cvtph_ps(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(in))) +
                       _mm512_cvtph_ps(_mm256_loadu_si256(target));
    _mm256_storeu_si256(target,
                        _mm512_maskz_cvtps_ph(__mmask16{0xFFFF}, sum, _MM_FROUND_TO_NEAREST_INT));
  }
  portable_half_kernels().float16(in, inout, count);
}

COLLBENCH_AVX2 void scale_float16_avx2(std::uint16_t* sums, std::size_t count, float factor) {
  for (; count >= 8; count -= 8, sums += 8) {
    auto* const target = reinterpret_cast<__m128i*>(sums);
    const __m256 scaled = _mm256_cvtph_ps(_mm_loadu_si128(target)) * factor;
    _mm_storeu_si128(target, _mm256_cvtps_ph(scaled, _MM_FROUND_TO_NEAREST_INT));
  }
  portable_half_kernels().scale_float16(sums, count, factor);
}

COLLBENCH_AVX2 void widen_float16_avx2(const std::uint16_t* from, float* to, std::size_t count) {
  for (; count >= 8; count -= 8, from += 8, to += 8) {
    _mm256_storeu_ps(to, _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
  }
  portable_half_kernels().widen_float16(from, to, count);
}

COLLBENCH_AVX2 void narrow_float16_avx2(const float* from, std::uint16_t* to, std::size_t count) {
  for (; count >= 8; count -= 8, from += 8, to += 8) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(to),
                     _mm256_cvtps_ph(_mm256_loadu_ps(from), _MM_FROUND_TO_NEAREST_INT));
  }
  portable_half_kernels().narrow_float16(from, to, count);
}

// A 32-bit word holds two bfloat16s. Shifting one up and masking the other makes both floats,
// with no shuffles. Inlining gives this the caller's instruction set.
template <typename Words, typename Floats>
[[gnu::always_inline]] inline void bfloat16_pairs(const std::uint16_t* in, std::uint16_t* inout,
                                                  std::size_t count) {
  constexpr std::size_t kStep = sizeof(Words) / sizeof(std::uint16_t);
  constexpr std::uint32_t kHigh = 0xFFFF0000U;
  for (; count >= kStep; count -= kStep, in += kStep, inout += kStep) {
    fetch_ahead(in, inout);
    Words left;
    Words right;
    __builtin_memcpy(&left, in, sizeof left);
    __builtin_memcpy(&right, inout, sizeof right);
    auto low = reinterpret_cast<Words>(reinterpret_cast<Floats>(left << 16U) +
                                       reinterpret_cast<Floats>(right << 16U));
    auto high = reinterpret_cast<Words>(reinterpret_cast<Floats>(left & kHigh) +
                                        reinterpret_cast<Floats>(right & kHigh));
    low += 0x7FFFU + ((low >> 16U) & 1U);
    high += 0x7FFFU + ((high >> 16U) & 1U);
    const Words sum = (low >> 16U) | (high & kHigh);
    __builtin_memcpy(inout, &sum, sizeof sum);
  }
  portable_half_kernels().bfloat16(in, inout, count);
}

COLLBENCH_AVX2 void bfloat16_avx2(const std::uint16_t* in, std::uint16_t* inout,
                                  std::size_t count) {
  bfloat16_pairs<Words256, Floats256>(in, inout, count);
}

COLLBENCH_AVX512 void bfloat16_avx512(const std::uint16_t* in, std::uint16_t* inout,
                                      std::size_t count) {
  bfloat16_pairs<Words512, Floats512>(in, inout, count);
}

// Clang's __builtin_cpu_supports does not know this feature.
bool has_f16c() {
  unsigned int unused = 0;
  unsigned int features = 0;
  return __get_cpuid(1, &unused, &unused, &features, &unused) != 0 && (features & bit_F16C) != 0;
}

}  // namespace

std::vector<HalfKernels> x86_half_kernels() {
  std::vector<HalfKernels> kernels;
  if (__builtin_cpu_supports("avx512f")) {
    kernels.push_back({"AVX-512", float16_avx512, bfloat16_avx512, scale_float16_avx2,
                       widen_float16_avx2, narrow_float16_avx2});
  }
  if (__builtin_cpu_supports("avx2") && has_f16c()) {
    kernels.push_back({"AVX2", float16_avx2, bfloat16_avx2, scale_float16_avx2, widen_float16_avx2,
                       narrow_float16_avx2});
  }
  return kernels;
}

}  // namespace collbench

#else

std::vector<collbench::HalfKernels> collbench::x86_half_kernels() {
  return {};
}

#endif
