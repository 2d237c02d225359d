// Against the installed NCCL and cuBLAS, which load without a GPU.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "collbench/backends/nccl/cublas.hpp"
#include "collbench/backends/nccl/library.hpp"
#include "collbench/base/errors.hpp"

namespace collbench {
namespace {

TEST(RealNccl, HasEveryFunctionThatTheBackEndCalls) {
  const NcclLibrary nccl = load_nccl();
  EXPECT_THAT(nccl.version(), testing::MatchesRegex("2\\.[0-9]+\\.[0-9]+"));
  EXPECT_EQ(nccl.group_start(), ncclSuccess);
  EXPECT_EQ(nccl.group_end(), ncclSuccess);
}

TEST(RealCublas, HasEveryFunctionThatTheBackEndCalls) {
  const CublasLibrary cublas = load_cublas();
  EXPECT_THAT([&] { cublas.check(cublas.set_stream(nullptr, nullptr), "cublasSetStream"); },
              testing::ThrowsMessage<LibraryError>(testing::HasSubstr("not initialized")));
}

TEST(RealNccl, ExplainsAnError) {
  const NcclLibrary nccl = load_nccl();
  EXPECT_THAT([&] { nccl.check(nccl.group_end(), "ncclGroupEnd"); },
              testing::ThrowsMessage<LibraryError>(testing::HasSubstr("not in a group call")));
}

}  // namespace
}  // namespace collbench
