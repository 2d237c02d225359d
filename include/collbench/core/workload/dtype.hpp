#pragma once

// CUDA sources include this header, so it stays within C++17.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace collbench {

enum class DType : std::uint8_t {
  float16,
  bfloat16,
  float32,
  float64,
  float8e4m3,
  float8e5m2,
  int8,
  uint8,
  int32,
  uint32,
  int64,
  uint64,
};

enum class Numbers : std::uint8_t { floating, signed_whole, unsigned_whole };

struct DTypeInfo {
  DType dtype;
  std::string_view name;
  std::string_view nccl_tests_name;
  std::string_view aliases;  // Separated by commas.
  std::uint32_t bytes;
  Numbers numbers;
  int fraction_bits = 0;

  constexpr int bits() const { return 8 * static_cast<int>(bytes); }
  constexpr bool is_float() const { return numbers == Numbers::floating; }
  constexpr int exponent_bias() const { return (1 << (bits() - fraction_bits - 2)) - 1; }
};

// clang-format off
inline constexpr std::array<DTypeInfo, 12> kDTypes{{
    {DType::float16,    "float16",    "half",     "fp16,f16",  2, Numbers::floating, 10},
    {DType::bfloat16,   "bfloat16",   "bfloat16", "bf16",      2, Numbers::floating, 7},
    {DType::float32,    "float32",    "float",    "fp32,f32",  4, Numbers::floating, 23},
    {DType::float64,    "float64",    "double",   "fp64,f64",  8, Numbers::floating, 52},
    {DType::float8e4m3, "float8e4m3", "f8e4m3",   "fp8e4m3,fp8_e4m3,float8_e4m3fn,e4m3",
                                                               1, Numbers::floating, 3},
    {DType::float8e5m2, "float8e5m2", "f8e5m2",   "fp8e5m2,fp8_e5m2,float8_e5m2,e5m2",
                                                               1, Numbers::floating, 2},
    {DType::int8,       "int8",       "int8",     "i8,char",   1, Numbers::signed_whole},
    {DType::uint8,      "uint8",      "uint8",    "u8,byte",   1, Numbers::unsigned_whole},
    {DType::int32,      "int32",      "int32",    "i32,int",   4, Numbers::signed_whole},
    {DType::uint32,     "uint32",     "uint32",   "u32,uint",  4, Numbers::unsigned_whole},
    {DType::int64,      "int64",      "int64",    "i64,long",  8, Numbers::signed_whole},
    {DType::uint64,     "uint64",     "uint64",   "u64,ulong", 8, Numbers::unsigned_whole},
}};
// clang-format on

constexpr const DTypeInfo& info(DType dtype) {
  return kDTypes.at(static_cast<std::size_t>(dtype));
}

constexpr bool is_float8(DType dtype) {
  return info(dtype).is_float() && info(dtype).bytes == 1;
}

// Both take a name or an alias in any letter case. The second throws InputError with the names.
std::optional<DType> find_dtype(std::string_view text);
DType parse_dtype(std::string_view text);

// The number that the bits of a floating-point element stand for.
double decode(DType dtype, std::uint64_t bits);

// An element of any type for a message, such as "1.5 (0x3e00)".
std::string show_element(DType dtype, std::uint64_t bits);

}  // namespace collbench
