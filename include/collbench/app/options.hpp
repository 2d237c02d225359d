#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "collbench/core/measure/case.hpp"
#include "collbench/core/plan/search_space.hpp"
#include "collbench/core/workload/layout.hpp"
#include "collbench/core/workload/sweep.hpp"
#include "collbench/results/result.hpp"
#include "collbench/runtime/watchdog/watchdog.hpp"
#include "collbench/sources/options/model_options.hpp"

namespace collbench {

enum class BackendChoice : std::uint8_t { automatic, nccl, mpi };
enum class Format : std::uint8_t { console, json, csv, nccl_tests_json };
enum class Tuning : std::uint8_t { none, search, exhaustive };

struct Program {
  enum class Kind : std::uint8_t { collective, links, step };

  Program(CollectiveId id, Kind of_kind = Kind::collective) : collective(id), kind(of_kind) {}
  // Its transfers are broadcasts between two ranks.
  static Program links() { return {CollectiveId::broadcast, Kind::links}; }
  // Its options are those of a reduction, for the gradients.
  static Program step() { return {CollectiveId::allreduce, Kind::step}; }

  std::string name() const {
    const std::array<std::string_view, 3> names{describe(collective).name, "links", "step"};
    return "bench_" + std::string(names.at(static_cast<std::size_t>(kind)));
  }

  CollectiveId collective;
  Kind kind;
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
  std::uint64_t cycles = 1;  // Of each sweep; 0 for no end.
  std::string json_file;
};

struct Options {
  CollectiveId collective = CollectiveId::allgather;
  std::vector<LayoutSpec> layouts;  // One with a file has no items until the file is read.
  std::optional<Sweep> sweep;
  bool runs_steps = false;
  ModelOptions source;
  std::shared_ptr<const Model> model;  // These two once the source is read.
  std::vector<TracedOperation> traced;
  std::vector<std::uint64_t> gradient_bucket_bytes;  // Empty for the framework's default.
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
  // As nccl-tests' -t and -g give them. Their product is a number of ranks to start.
  std::uint64_t threads = 1;
  std::uint64_t gpus_in_a_thread = 1;

  Pacing pacing;
  std::optional<std::uint64_t> overlap_us;  // As in a CaseId.
  Schedule schedule;
  TimeLimit time_limit;
  std::size_t repetitions = 1;
  bool interleaves = false;
  std::string filter;
  std::optional<CompatOptions> compat;

  bool list_cases = false;
  bool dry_run = false;
  OutputOptions output;
  KeyValues context;
  std::vector<std::string> warnings;
  std::string reply;  // To --help or --version: print this and run nothing.

  std::uint64_t gpus_in_a_process() const { return threads * gpus_in_a_thread; }
};

// `command` starts with the program. Throws InputError.
Options parse_command_line(const Program& program, const std::vector<std::string>& command);

}  // namespace collbench
