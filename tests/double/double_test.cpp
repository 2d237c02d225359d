// The double is only worth having if it shows the mistakes that a GPU would. These make them.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "../conformance/cases.hpp"
#include "../conformance/session.hpp"
#include "collbench/backends/nccl/backend.hpp"
#include "collbench/backends/nccl/cuda_handles.hpp"
#include "collbench/backends/nccl/library.hpp"
#include "collbench/base/errors.hpp"
#include "collbench/core/measure/runner.hpp"
#include "device.hpp"
#include "scenario.hpp"

namespace collbench::conformance {
namespace {

class Double : public testing::Test {
 protected:
  void append_on(const Stream& stream, char letter) {
    gpu_double::enqueue(stream.get(), [this, letter] { log_ += letter; });
  }

  void make_wait(const Stream& waiter, const Stream& other) {
    cudaEventRecord(event_.get(), other.get());
    cudaStreamWaitEvent(waiter.get(), event_.get(), 0);
  }

  std::string log_;
  Stream main_ = make_stream("main");
  Stream side_ = make_stream("side");
  Event event_ = make_event(cudaEventDisableTiming);
};

TEST_F(Double, RunsStreamsWithoutWaitsInTheWrongOrder) {
  append_on(main_, 'm');
  append_on(side_, 's');
  EXPECT_EQ(log_, "");
  cudaStreamSynchronize(main_.get());
  EXPECT_EQ(log_, gpu_double::side_streams_first() ? "sm" : "m");
}

TEST_F(Double, HonoursAForkAndAJoin) {
  append_on(main_, 'a');
  make_wait(side_, main_);
  append_on(side_, 'b');
  make_wait(main_, side_);
  append_on(main_, 'c');
  cudaStreamSynchronize(main_.get());
  EXPECT_EQ(log_, "abc");
}

TEST_F(Double, RefusesACaptureWithAnUnjoinedStream) {
  cudaStreamBeginCapture(main_.get(), cudaStreamCaptureModeThreadLocal);
  make_wait(side_, main_);
  append_on(side_, 's');
  cudaGraph_t graph = nullptr;
  EXPECT_EQ(cudaStreamEndCapture(main_.get(), &graph), cudaErrorStreamCaptureUnjoined);
}

TEST_F(Double, PutsAnEventRecordedInAGroupBeforeTheGroupsWork) {
  const World& world = session().world;
  ncclUniqueId id{};
  ncclGetUniqueId(&id);
  world.broadcast(std::as_writable_bytes(std::span(&id, 1)), 0);
  world.barrier();
  ncclComm_t comm = nullptr;
  ASSERT_EQ(ncclCommInitRank(&comm, world.size(), id, world.rank()), ncclSuccess);
  const DeviceMemory memory(allocate_on_device(4));
  const Event inside = make_event();
  const Event after = make_event();

  ncclGroupStart();
  ncclAllReduce(memory.get(), memory.get(), 1, ncclFloat32, ncclSum, comm, main_.get());
  cudaEventRecord(inside.get(), main_.get());
  ncclGroupEnd();
  cudaEventRecord(after.get(), main_.get());
  cudaStreamSynchronize(main_.get());

  float milliseconds = 0;
  EXPECT_EQ(cudaEventElapsedTime(&milliseconds, inside.get(), after.get()), cudaSuccess);
  EXPECT_FLOAT_EQ(milliseconds, 0.001F);
  ncclCommDestroy(comm);
}

TEST_F(Double, ACudaErrorNamesTheCallAndTheCause) {
  EXPECT_THAT([] { check_cuda(cudaErrorNotReady, "cudaStreamQuery"); },
              testing::ThrowsMessage<LibraryError>(
                  testing::StrEq("cudaStreamQuery failed: the work is not finished")));
}

// Or a rank would pass the barrier with work left, and the others would time it.
TEST_F(Double, AllocatingAndFillingLeaveTheGpuIdle) {
  const auto is_idle = [] {
    return std::ranges::all_of(gpu_double::device().streams,
                               [](cudaStream_t stream) { return stream->queue.empty(); });
  };
  const Plan plan = make_plan({batch_of({CollectiveId::allreduce, DType::float16}, {8})}, kFlat,
                              session().world.member());
  const auto arena = session().backend->allocate(memory_bytes(plan), Registration::none);
  EXPECT_TRUE(is_idle());
  const auto executable = arena->prepare(plan);
  EXPECT_TRUE(is_idle());
  const Region region{plan.tensors[0].output, 8, poison_pattern(DType::float16)};
  executable->fill({&region, 1});
  EXPECT_TRUE(is_idle());
}

}  // namespace
}  // namespace collbench::conformance
