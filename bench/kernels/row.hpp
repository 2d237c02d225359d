#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "collbench/backends/timeline/timeline.hpp"
#include "collbench/core/measure/case.hpp"
#include "collbench/core/plan/backend.hpp"
#include "collbench/core/plan/stopwatch.hpp"
#include "collbench/runtime/ranks/group.hpp"

namespace collbench::kernels {

// Our way to do a job, and what it is held against. Each call takes a turn, and gives its time.
class Sides {
 public:
  virtual ~Sides() = default;

  virtual double ours_us() = 0;
  virtual double reference_us() = 0;
};

inline constexpr int kTurns = 41;
inline constexpr int kFewTurns = 11;    // Where a turn is long, or hardly varies.
inline constexpr int kManyTurns = 121;  // Where 3% must show.

struct Row {
  std::string name;
  std::function<std::unique_ptr<Sides>()> set_up;
  int turns = kTurns;
};

template <typename Kind, typename... Arguments>
Row row_of(std::string name, Arguments... arguments) {
  return {std::move(name), [=] { return std::make_unique<Kind>(arguments...); }};
}

// What the rows of a run share.
struct Testbed {
  const Group& group;
  const Timeline& timeline;
  Backend& host;
};

// Every rank takes part in these.
std::vector<Row> collective_rows(const Testbed& testbed);
std::vector<Row> host_loop_rows(const Testbed& testbed);
std::vector<Row> set_up_rows(const Testbed& testbed);

// For one rank alone. There are none without a GPU.
std::vector<Row> gpu_rows(const Timeline& timeline);

// The case that a collective's program would run for these arguments.
Case case_for(CollectiveId collective, const std::string& arguments, int ranks);

// Enough to move about 16 MiB, so that a turn is long beside the clock and short beside drift.
inline std::uint64_t repeats_for(std::uint64_t bytes) {
  return std::clamp<std::uint64_t>((16U << 20U) / bytes, 5, 200);
}

// Collective. The slowest rank's time for one of `repeats` calls, after one that warms the caches.
template <typename Work>
double time_each(const Peers& peers, std::uint64_t repeats, Work work) {
  work();
  peers.barrier();
  const Stopwatch clock;
  for (std::uint64_t repeat = 0; repeat < repeats; ++repeat) {
    work();
  }
  return peers.max(clock.elapsed_us()) / static_cast<double>(repeats);
}

}  // namespace collbench::kernels
