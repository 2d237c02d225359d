// conformance [GoogleTest flags] --backend mpi|nccl [--share-gpu] [--groups GROUPS]
//
// One suite for every back end. Exits 77, which CTest counts as skipped, if there is no GPU.

#include <gtest/gtest.h>

#include <cstdio>

#include "collbench/app/backend_choice.hpp"
#include "collbench/backends/nccl/backend.hpp"
#include "session.hpp"

namespace collbench::conformance {
namespace {

constexpr int kSkipped = 77;

std::optional<Session>& session_slot() {
  static std::optional<Session> slot;
  return slot;
}

// Every rank reports its failures, and rank 0 the rest too.
class FailurePrinter : public testing::EmptyTestEventListener {
  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (result.failed()) {
      std::fprintf(stderr, "rank %d: %s:%d: %s\n", session().world.rank(), result.file_name(),
                   result.line_number(), result.message());
    }
  }
};

int run(const std::vector<std::string>& command) {
  const World& world = session().world;
  Request request = parse_command_line(Program::of(CollectiveId::allgather), command);
  request.launches.lanes.push_back(2);  // Readies the back end for the cases that have several.
  if (request.backend == BackendChoice::nccl && !assign_gpus(survey_gpus(world), true).any_gpu) {
    std::puts("skipped: there is no GPU");
    return kSkipped;
  }
  session().group.emplace(world, make_partition(request.groups, world.nodes()));
  session().backend =
      choose_backend(request, request.backend, *session().group, session().timeline).backend;
  testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
  if (world.is_root()) {
    std::printf("back end %s, %d ranks\n", session().backend->describe().name.c_str(),
                world.size());
  } else {
    delete listeners.Release(listeners.default_result_printer());
    listeners.Append(new FailurePrinter);
  }
  return world.any(RUN_ALL_TESTS() != 0) ? 1 : 0;
}

}  // namespace

Session& session() {
  return *session_slot();
}

}  // namespace collbench::conformance

int main(int argc, char** argv) {
  using namespace collbench::conformance;
  testing::InitGoogleTest(&argc, argv);
  // A rank that carried on after an exception would leave its peers waiting.
  GTEST_FLAG_SET(catch_exceptions, false);
  session_slot().emplace();
  try {
    const int status = run({argv, argv + argc});
    session().watchdog.wind_down(status);
    session_slot().reset();
    return status;
  } catch (const std::exception& error) {
    session().watchdog.fail(error.what());
  }
}
