#pragma once

// CUDA sources include this header, so it stays within C++17.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace collbench {

enum class DType : std::uint8_t { float16, bfloat16, float32 };

struct DTypeInfo {
  DType dtype;
  std::string_view name;
  std::string_view aliases;  // Separated by commas.
  std::uint32_t bytes;
  int fraction_bits;
};

inline constexpr std::array<DTypeInfo, 3> kDTypes{{
    {DType::float16, "float16", "half,fp16,f16", 2, 10},
    {DType::bfloat16, "bfloat16", "bf16", 2, 7},
    {DType::float32, "float32", "float,fp32,f32", 4, 23},
}};

constexpr const DTypeInfo& info(DType dtype) {
  return kDTypes.at(static_cast<std::size_t>(dtype));
}

// Takes a name or an alias in any letter case; throws InputError with the valid names.
DType parse_dtype(std::string_view text);

// The number that an element's bits stand for.
double decode(DType dtype, std::uint64_t bits);

}  // namespace collbench
