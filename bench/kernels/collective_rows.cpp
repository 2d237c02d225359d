// What the programs report, beside a bare MPI loop and beside each other.

#include <fmt/format.h>

#include <cstring>

#include "collbench/backends/mpi/executable.hpp"
#include "collbench/core/measure/runner.hpp"
#include "collbench/results/statistics.hpp"
#include "row.hpp"

namespace collbench::kernels {
namespace {

// Both sides get new memory in each turn, since the luck of the pages is worth several percent.
class Reported {
 public:
  Reported(const Testbed& testbed, CollectiveId collective, const std::string& arguments)
      : runner_(testbed.host, testbed.group, testbed.timeline),
        spec_(case_for(collective, arguments, testbed.group.size())),
        schedule_{.repeats = repeats_for(identify(spec_).bytes)} {}

  const Schedule& schedule() const { return schedule_; }

  double latency_us() {
    const CaseRecord result = runner_.run(spec_, schedule_);
    if (!result.is_ok()) {
      throw std::runtime_error(result.failure.reason);
    }
    return result.time_us;
  }

 private:
  Runner runner_;
  Case spec_;
  Schedule schedule_;
};

class BesideBareMpi final : public Sides {
 public:
  BesideBareMpi(const Testbed& testbed, CollectiveId collective, std::uint64_t bytes)
      : group_(testbed.group),
        gathers_(collective == CollectiveId::allgather),
        bytes_(bytes),
        ours_(testbed, collective, fmt::format("--dtype=float32 --sizes={}B", bytes)) {}

  double ours_us() override { return ours_.latency_us(); }

  // A barrier, then the call in place between two readings of the clock, and nothing else.
  double reference_us() override {
    const Memory memory(allocator_,
                        bytes_ * static_cast<std::uint64_t>(gathers_ ? group_.size() : 1));
    void* const data = std::memset(memory.bytes().data(), 0, memory.bytes().size());
    const auto count = static_cast<int>(bytes_ / sizeof(float));
    const Schedule& schedule = ours_.schedule();
    std::vector<double> times_us(schedule.warmups + schedule.repeats.value());
    for (double& time_us : times_us) {
      MPI_Barrier(MPI_COMM_WORLD);
      const Stopwatch clock;
      gathers_ ? MPI_Allgather(MPI_IN_PLACE, 0, MPI_FLOAT, data, count, MPI_FLOAT, MPI_COMM_WORLD)
               : MPI_Allreduce(MPI_IN_PLACE, data, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
      time_us = clock.elapsed_us();
    }
    group_.max_each(times_us);
    return median(
        {times_us.begin() + static_cast<std::ptrdiff_t>(schedule.warmups), times_us.end()});
  }

 private:
  const Group& group_;
  bool gathers_;
  std::uint64_t bytes_;
  Reported ours_;
  Allocator allocator_ = host_allocator();
};

class TwoCases final : public Sides {
 public:
  TwoCases(const Testbed& testbed, CollectiveId collective, const std::string& ours,
           const std::string& reference)
      : ours_(testbed, collective, ours), reference_(testbed, collective, reference) {}

  double ours_us() override { return ours_.latency_us(); }
  double reference_us() override { return reference_.latency_us(); }

 private:
  Reported ours_;
  Reported reference_;
};

}  // namespace

std::vector<Row> collective_rows(const Testbed& testbed) {
  std::vector<Row> rows;
  for (const CollectiveId collective : {CollectiveId::allgather, CollectiveId::allreduce}) {
    for (const std::uint64_t bytes : {8U, 64U << 10U, 1U << 20U, 4U << 20U, 16U << 20U}) {
      rows.push_back(
          row_of<BesideBareMpi>(fmt::format("latency/{}/{}", describe(collective).name, bytes),
                                std::cref(testbed), collective, bytes));
      rows.back().turns = kManyTurns;
    }
  }
  for (const char* const dtype : {"float16", "bfloat16"}) {
    for (const std::uint64_t bytes : {1U << 10U, 64U << 10U, 512U << 10U, 16U << 20U, 64U << 20U}) {
      rows.push_back(row_of<TwoCases>(fmt::format("half_sum/{}/{}", dtype, bytes),
                                      std::cref(testbed), CollectiveId::allreduce,
                                      fmt::format("--sizes={}B --dtype={}", bytes, dtype),
                                      fmt::format("--sizes={}B --dtype=float32", bytes)));
      rows.back().turns = bytes > 16U << 20U ? kFewTurns : kTurns;
    }
  }
  rows.push_back(row_of<TwoCases>("flat/256@320", std::cref(testbed), CollectiveId::allgather,
                                  "--sizes=256@320 --strategy=flat", "--sizes=256@320"));
  return rows;
}

}  // namespace collbench::kernels
