// bench_kernels: our own hot loops beside their limits. Rank 0 runs Google Benchmark, and tells the
// other ranks which row to join.

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <sstream>

#include "collbench/app/backend_choice.hpp"
#include "collbench/backends/mpi/backend.hpp"
#include "collbench/base/cli/console.hpp"
#include "collbench/results/statistics.hpp"
#include "collbench/runtime/ranks/launcher.hpp"
#include "row.hpp"

namespace collbench::kernels {
namespace {

// Google Benchmark writes to std::cout, and the libraries to the descriptor beneath it.
class OwnCout : private std::stringbuf {
 public:
  OwnCout() = default;
  OwnCout(const OwnCout&) = delete;
  OwnCout& operator=(const OwnCout&) = delete;
  ~OwnCout() override { std::cout.flush().rdbuf(usual_); }

 private:
  int sync() override {
    const bool printed = output_.print(view());
    str("");
    return printed ? 0 : -1;
  }

  StandardOutput output_{true};
  std::streambuf* usual_ = std::cout.rdbuf(this);
};

struct Turn {
  double ours_us = 0;
  double reference_us = 0;
};

// Each side goes first in every other turn.
std::vector<Turn> take_turns(const Row& row) {
  const std::unique_ptr<Sides> sides = row.set_up();
  std::vector<Turn> turns(static_cast<std::size_t>(row.turns));
  bool ours_first = true;
  for (Turn& turn : turns) {
    if (ours_first) {
      turn.ours_us = sides->ours_us();
    }
    turn.reference_us = sides->reference_us();
    if (!ours_first) {
      turn.ours_us = sides->ours_us();
    }
    ours_first = !ours_first;
  }
  return turns;
}

// Ratios are taken within each turn, where drift cancels.
void report_turns(benchmark::State& state, const std::vector<Turn>& turns) {
  const auto summary_of = [&](auto figure) {
    std::vector<double> figures(turns.size());
    std::ranges::transform(turns, figures.begin(), figure);
    return summarize(figures);
  };
  const double ours_us = summary_of(&Turn::ours_us).median;
  for ([[maybe_unused]] const auto iteration : state) {
    state.SetIterationTime(ours_us / 1e6);
  }
  const Summary ratio = summary_of([](Turn turn) { return turn.ours_us / turn.reference_us; });
  state.counters = {
      {"reference_us", summary_of(&Turn::reference_us).median},
      {"extra_us", summary_of([](Turn turn) { return turn.ours_us - turn.reference_us; }).median},
      {"ratio", ratio.median},
      {"ratio_low", ratio.interval.value().low},
      {"ratio_high", ratio.interval.value().high}};
}

void register_row(const Row& row, const std::function<void()>& announce) {
  [[maybe_unused]] const auto measure = [row, announce](benchmark::State& state) {
    announce();
    report_turns(state, take_turns(row));
  };
#ifndef __clang_analyzer__  // It takes the library's ownership for a leak.
  benchmark::RegisterBenchmark(row.name.c_str(), measure)
      ->Iterations(row.turns)
      ->UseManualTime()
      ->Unit(benchmark::kMicrosecond);
#endif
}

// What rank 0 gives is the answer. Past the last row, it means that the run is over.
std::size_t agree_on_row(const World& world, std::size_t number) {
  world.progress().enter("a row of bench_kernels");
  world.broadcast(std::as_writable_bytes(std::span(&number, 1)), 0);
  return number;
}

// Whether any row was selected.
bool lead(const World& world, const std::vector<Row>& rows, const Timeline& timeline) {
  for (std::size_t number = 0; number < rows.size(); ++number) {
    register_row(rows[number], [&world, number] { agree_on_row(world, number); });
  }
  for (const Row& row : gpu_rows(timeline)) {
    register_row(row, [&world] { world.progress().beat(); });
  }
  benchmark::AddCustomContext("ranks", std::to_string(world.size()));
  benchmark::AddCustomContext("mpi_version", mpi_library_version());
  const bool any = benchmark::RunSpecifiedBenchmarks() > 0;
  agree_on_row(world, rows.size());
  return any;
}

void follow(const World& world, const std::vector<Row>& rows) {
  for (std::size_t number = 0; (number = agree_on_row(world, 0)) < rows.size();) {
    take_turns(rows[number]);
  }
}

int run_rows(const World& world) {
  const Timeline timeline(world.rank());
  const Group group(world, make_partition({}, world.nodes()));
  const std::unique_ptr<Backend> host = make_mpi_backend(group, timeline);
  const Testbed testbed{group, timeline, *host};
  std::vector<Row> rows;
  for (const auto rows_of_a_kind : {collective_rows, host_loop_rows, set_up_rows}) {
    std::ranges::move(rows_of_a_kind(testbed), std::back_inserter(rows));
  }
  try {
    if (!world.is_root()) {
      follow(world, rows);
    }
    return world.any(world.is_root() && !lead(world, rows, timeline)) ? kExitBadInput : kExitOk;
  } catch (const std::exception& error) {
    world.watchdog().fail(error.what());
  }
}

}  // namespace
}  // namespace collbench::kernels

int main(int argc, char** argv) {
  using namespace collbench;
  if (argc == 2 && std::string_view(argv[1]) == "--version") {
    return print_output(version_text(backend_libraries())) ? kExitOk : kExitFailed;
  }
  // Before MPI starts, since it ends the process after --help.
  benchmark::Initialize(&argc, argv);
  kernels::OwnCout own_cout;
  Watchdog watchdog;
  const World world(watchdog);
  std::optional<std::string> problem = launcher_mismatch(world.size());
  if (argc > 1) {
    problem = fmt::format("not expected: {}; see bench_kernels --help", argv[1]);
  } else if (world.oversubscribed()) {
    problem = "there are more ranks than cores, so the ratios would mean nothing; use fewer ranks";
  }
  if (const auto first = world.first_message(problem)) {
    if (world.is_root()) {
      print_error(*first);
    }
    return kExitBadInput;
  }
  watchdog.end_start_up();
  const int status = kernels::run_rows(world);
  watchdog.wind_down(status);
  return status;
}
