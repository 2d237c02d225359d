#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "collbench/measure/case.hpp"
#include "collbench/plan/search_space.hpp"
#include "collbench/results/result.hpp"
#include "collbench/workload/layout.hpp"
#include "collbench/workload/sweep.hpp"
#include "collbench/world/watchdog.hpp"

namespace collbench {

enum class BackendChoice : std::uint8_t { automatic, nccl, mpi };
enum class Format : std::uint8_t { console, json, csv };
enum class Tuning : std::uint8_t { none, search, exhaustive };

// A collective's program, or bench_links, whose transfers are broadcasts between two ranks.
struct Program {
  Program(CollectiveId id, bool of_links = false) : collective(id), is_links(of_links) {}
  static Program links() { return {CollectiveId::broadcast, true}; }

  std::string name() const {
    return "bench_" + std::string(is_links ? "links" : describe(collective).name);
  }

  CollectiveId collective;
  bool is_links;
};

struct OutputOptions {
  Format format = Format::console;
  std::string file;
  Format file_format = Format::json;
  std::optional<bool> progress;  // If empty: only on a terminal.
};

// The values of an option that takes a list.
template <typename Value>
struct Selection {
  std::vector<Value> values;
  bool all = false;  // From `all` or `both`, so that one which cannot run may be skipped.
};

// What only --compat nccl-tests has.
struct CompatOptions {
  std::optional<int> device;  // This rank's.
  std::optional<double> min_bus_bandwidth;
};

struct Options {
  CollectiveId collective = CollectiveId::allgather;
  std::vector<LayoutSpec> layouts;  // One with a file has no items until the file is read.
  std::optional<Sweep> sweep;
  Selection<DType> dtypes{{DType::float16}};
  Selection<Reduction> reductions{{Reduction::sum}};
  Selection<int> roots{{0}};  // With `all`, the values wait for the number of ranks.
  Selection<Placement> placements{{Placement::in_place}};
  Allocation allocation = Allocation::once;
  Registration registration = Registration::none;
  std::optional<DType> wire;

  SearchSpace launches{.strategies = {kGrouped}, .lanes = {1}};
  bool all_strategies = false;  // As `all` is in a Selection.
  Tuning tuning = Tuning::none;
  std::uint64_t graph_launches = 0;  // Above 1 it matters only with `compat`.
  GroupSpec groups;
  BackendChoice backend = BackendChoice::automatic;
  std::vector<int> devices;  // By local rank.
  bool share_gpu = false;

  Pacing pacing;
  Schedule schedule;
  TimeLimit time_limit;
  std::size_t repetitions = 1;
  std::string filter;
  std::optional<CompatOptions> compat;

  bool list_cases = false;
  bool dry_run = false;
  OutputOptions output;
  KeyValues context;
  std::vector<std::string> warnings;
  std::string reply;  // To --help or --version: print this and run nothing.
};

// `command` starts with the program. Throws InputError.
Options parse_command_line(const Program& program, const std::vector<std::string>& command,
                           int job_ranks);

}  // namespace collbench
