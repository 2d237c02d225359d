#include "collbench/core/workload/workload.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "collbench/base/errors.hpp"
#include "collbench/core/workload/sweep.hpp"

namespace collbench {
namespace {

TEST(Workload, UnevenShardsAddUpAndUnalignedOnesAreCounted) {
  const std::vector<TensorSize> sizes{TensorSize::uneven({8, 0, 16}),
                                      TensorSize::uneven({16, 4, 8}), 8, 9};
  const auto batch = batch_of({CollectiveId::reducescatter, DType::float16}, sizes);
  EXPECT_EQ(message_bytes(batch, 3), 2 * (24 + 28 + 24 + 27));
  EXPECT_EQ(count_unaligned(batch), 2);
}

TEST(Sweep, StepsOrMultipliesWithoutOverflow) {
  using Sizes = std::vector<std::uint64_t>;
  EXPECT_EQ(sweep_bytes({.min_bytes = 8, .max_bytes = 100, .factor = 3}), (Sizes{8, 24, 72}));
  EXPECT_EQ(sweep_bytes({.min_bytes = 8, .max_bytes = 18, .step_bytes = 5}), (Sizes{8, 13, 18}));
  EXPECT_EQ(
      sweep_bytes({.min_bytes = 1ULL << 50, .max_bytes = 1ULL << 53, .factor = 1 << 30}).size(), 1);
  EXPECT_THROW(sweep_bytes({.min_bytes = 1, .step_bytes = 1}), InputError);
}

TEST(Workload, BytesAre64BitAndCannotOverflow) {
  const auto batch = batch_of({CollectiveId::allgather, DType::float32}, {std::uint64_t{1} << 40});
  EXPECT_EQ(message_bytes(batch, 1024), std::uint64_t{1} << 52);
  EXPECT_THROW(message_bytes(batch, 1 << 30), InputError);
}

TEST(DType, AliasesInAnyCase) {
  EXPECT_EQ(parse_dtype("Half"), DType::float16);
  EXPECT_EQ(parse_dtype("BF16"), DType::bfloat16);
  EXPECT_EQ(parse_dtype("float"), DType::float32);
  EXPECT_EQ(parse_dtype("long"), DType::int64);
  EXPECT_EQ(parse_dtype("f8e5m2"), DType::float8e5m2);
  EXPECT_THROW(parse_dtype(""), InputError);
}

TEST(DType, DecodesKnownValues) {
  EXPECT_EQ(decode(DType::float16, 0x3C00), 1.0);
  EXPECT_EQ(decode(DType::float16, 0xFBFF), -65504.0);
  EXPECT_EQ(decode(DType::float16, 0x0001), 0x1p-24);
  EXPECT_EQ(decode(DType::bfloat16, 0x4049), 3.140625);
  EXPECT_EQ(decode(DType::float32, 0x3E200000), 0.15625);
  EXPECT_EQ(decode(DType::float8e4m3, 0x7E), 448);
  EXPECT_EQ(decode(DType::float8e5m2, 0x7B), 57344);
  EXPECT_EQ(decode(DType::float64, 0xBFF8000000000000), -1.5);
  EXPECT_EQ(show_element(DType::int8, 0xFE), "-2 (0xfe)");
  EXPECT_TRUE(std::isinf(decode(DType::float16, 0x7C00)));
  EXPECT_TRUE(std::isnan(decode(DType::bfloat16, 0xFFFF)));
}

}  // namespace
}  // namespace collbench
