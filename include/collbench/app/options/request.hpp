// What a command line asks for. It is parsed once, and nothing changes it afterwards.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "collbench/backends/nccl/backend.hpp"
#include "collbench/core/check/expectation.hpp"
#include "collbench/core/measure/case.hpp"
#include "collbench/core/plan/search_space.hpp"
#include "collbench/core/workload/sweep.hpp"
#include "collbench/results/nccl_tests_table.hpp"
#include "collbench/sources/options/model_options.hpp"

namespace collbench {

enum class BackendChoice : std::uint8_t { automatic, nccl, mpi };
enum class Format : std::uint8_t { console, json, csv, nccl_tests_json, hosts, prometheus };
enum class Tuning : std::uint8_t { none, search, exhaustive };

struct Program {
  enum class Kind : std::uint8_t { collective, step, links, check };

  static Program of(CollectiveId id) { return {Kind::collective, describe(id).name, id}; }
  static Program step() { return {Kind::step, "step"}; }
  static Program links() { return {Kind::links, "links"}; }
  static Program check() { return {Kind::check, "check"}; }

  std::string name() const { return "bench_" + std::string(subject); }

  Kind kind = Kind::collective;
  std::string_view subject;
  std::optional<CollectiveId> collective;
};

// The values of an option that takes a list.
template <typename Value>
struct Selection {
  std::vector<Value> values;
  bool all = false;  // The user wrote `all` or `both`, so a value that cannot run is only skipped.
};

struct OutputOptions {
  Format format = Format::console;
  std::string file;
  Format file_format = Format::json;
  std::optional<bool> progress;                       // If empty, only on a terminal.
  std::optional<NcclTestsSettings> nccl_tests_table;  // Printed in place of our own table.
  std::string table_json_file;                        // Gets that table as JSON.
  std::string exclude_file;                           // These two get the verdict of a check.
  std::string prometheus_file;
};

struct Request {
  Program program;
  std::vector<std::string> command;
  std::string reply;  // The answer to --help or --version. If set, print it and run nothing.
  std::vector<std::string> notes;

  // What to move.
  std::vector<LayoutSpec> layouts;  // Those that name a file have no items; see Inputs.
  std::vector<std::string> matrix_files;
  std::optional<double> nccl_tests_matrix_scale;  // If set, the matrices follow that tool's rules.
  Traffic traffic;                                // Never set together with a matrix.
  std::optional<Sweep> sweep;
  bool ends_sweep_at_free_memory = false;
  ModelOptions source;
  std::vector<std::uint64_t> gradient_bucket_bytes;  // Empty for the framework's default.
  Selection<DType> dtypes{{DType::float16}};         // Empty for the model's own.
  Selection<Reduction> reductions{{Reduction::sum}};
  Selection<int> roots{{0}};  // `all` lists none, since the number of ranks is not yet known.
  Selection<Placement> placements{{Placement::in_place}};
  bool may_garble = false;  // Run an exchange in place, unchecked, instead of refusing it.
  Allocation allocation = Allocation::once;
  Registration registration = Registration::none;
  std::optional<DType> wire;

  // How to launch it.
  SearchSpace launches{.strategies = {kGrouped}, .lanes = {1}, .recorded = {false}};
  bool all_strategies = false;  // Means what `all` does in a Selection.
  Tuning tuning = Tuning::none;

  // What to force on the library, for each of kLibraryAxes. An empty value is its own choice.
  std::array<Selection<std::string>, kLibraryAxes.size()> library;
  std::optional<std::string> tuning_folder;  // Set by --tune-library.

  bool forces_library() const {
    return std::ranges::any_of(library,
                               [](auto& axis) { return axis.all || !axis.values.empty(); });
  }

  // Where to run it.
  GroupSpec groups;
  BackendChoice backend = BackendChoice::automatic;
  // If set, GPUs that are there but cannot be used are an error, which names this option.
  const char* option_that_rules_out_host = nullptr;
  NcclSettings nccl;
  std::uint64_t ranks_to_start = 1;  // For a program that is run without a launcher.
  std::vector<int> devices;          // The GPU of each rank of a host.
  std::optional<int> first_device;   // This rank's GPU, or the first of `ranks_to_start` GPUs.
  bool share_gpu = false;

  // How to measure it.
  std::string_view timed_unit = "batch";  // What the header calls the thing that a sample times.
  Pacing pacing;
  std::optional<std::uint64_t> overlap_us;  // 0 for as long as the communication takes.
  Schedule schedule;
  TimeLimit time_limit;
  std::size_t repetitions = 1;  // Runs of each case, before the next case.
  std::uint64_t cycles = 1;     // Runs of each whole sweep, before the next sweep; 0 for no end.
  bool interleaves = false;
  std::string filter;

  // What a check judges by, and for how many seconds it then keeps the job busy.
  StatedHardware hardware;
  double burn_in_seconds = 0;

  bool list_cases = false;
  bool dry_run = false;
  OutputOptions output;
  KeyValues context;
};

// `command` starts with the program's path. Throws InputError.
Request parse_command_line(const Program& program, const std::vector<std::string>& command);

// What bench_links sends if --sizes is not given: enough to fill a link of that kind.
inline constexpr const char* kHostTransfer = "4MiB";
inline constexpr const char* kGpuTransfer = "64MiB";

// The same for bench_check. It has many rounds, and on GPUs it must come near the links' full rate.
inline constexpr const char* kHostCheck = "2MiB";
inline constexpr const char* kGpuCheck = "256MiB";
inline constexpr const char* kGpuCheckAllreduce = "1GiB";

}  // namespace collbench
