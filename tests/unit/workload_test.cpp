#include "collbench/workload/workload.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "collbench/workload/errors.hpp"

namespace collbench {
namespace {

TEST(Collective, AllGatherOnRank2Of4) {
  const Collective& allgather = describe(CollectiveId::allgather);
  const Extents extents = allgather.extents({2, 4});
  EXPECT_EQ(extents.input, 1);
  EXPECT_EQ(extents.output, 4);
  EXPECT_EQ(extents.input_offset, 2);
  EXPECT_EQ(allgather.source({2, 4}, 3), 3);
  EXPECT_DOUBLE_EQ(allgather.bus_factor(4), 0.75);
  EXPECT_EQ(message_bytes(batch_of(allgather.id, DType::float16, {10, 1}), 4), 88);
}

TEST(Collective, AllReduceOnRank2Of4) {
  const Collective& allreduce = describe(CollectiveId::allreduce);
  const Extents extents = allreduce.extents({2, 4});
  EXPECT_EQ(extents.input, 1);
  EXPECT_EQ(extents.output, 1);
  EXPECT_EQ(extents.input_offset, 0);
  EXPECT_EQ(allreduce.source({2, 4}, 0), kEveryRank);
  EXPECT_DOUBLE_EQ(allreduce.bus_factor(4), 1.5);
  EXPECT_EQ(message_bytes(batch_of(allreduce.id, DType::float32, {10, 1}), 4), 44);
}

TEST(Workload, BytesAre64BitAndCannotOverflow) {
  const auto batch = batch_of(CollectiveId::allgather, DType::float32, {std::uint64_t{1} << 40});
  EXPECT_EQ(message_bytes(batch, 1024), std::uint64_t{1} << 52);
  EXPECT_THROW(message_bytes(batch, 1 << 30), InputError);
}

TEST(DType, AliasesInAnyCase) {
  EXPECT_EQ(parse_dtype("Half"), DType::float16);
  EXPECT_EQ(parse_dtype("BF16"), DType::bfloat16);
  EXPECT_EQ(parse_dtype("float"), DType::float32);
  EXPECT_THROW(parse_dtype(""), InputError);
}

TEST(DType, DecodesKnownValues) {
  EXPECT_EQ(decode(DType::float16, 0x3C00), 1.0);
  EXPECT_EQ(decode(DType::float16, 0xFBFF), -65504.0);
  EXPECT_EQ(decode(DType::float16, 0x0001), 0x1p-24);
  EXPECT_EQ(decode(DType::bfloat16, 0x4049), 3.140625);
  EXPECT_EQ(decode(DType::float32, 0x3E200000), 0.15625);
  EXPECT_TRUE(std::isinf(decode(DType::float16, 0x7C00)));
  EXPECT_TRUE(std::isnan(decode(DType::bfloat16, 0xFFFF)));
}

}  // namespace
}  // namespace collbench
