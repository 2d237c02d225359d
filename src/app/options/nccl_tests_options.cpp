// --compat nccl-tests: that tool's command line and environment, translated into ordinary settings
// and a choice of table.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "collbench/app/options/draft.hpp"
#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/sources/options/values.hpp"

namespace collbench {
namespace {

// A flag of nccl-tests that is refused with the nearest equivalent, unless its value asks for what
// happens anyway.
struct MissingFlag {
  const char* names;
  const char* harmless_value;
  const char* equivalent;
};

constexpr auto kMissingFlags = std::to_array<MissingFlag>({
    {"-p,--parallel_init", "0", "drop it: each rank is a process, so they start in parallel"},
    {"-y,--stream_null", "0", "drop it: batches run on streams of their own (--streams)"},
    {"-C,--report_cputime", "0", "read cpu_time in the file of --benchmark_out"},
    {"-S,--report_timestamps", "0", "read context.date in the file of --benchmark_out"},
    {"-x,--cta_policy", "", "set NCCL_CTA_POLICY in the environment"},
    {"-D,--device_implementation", "0",
     "drop it: only NCCL's own kernels are timed, and -R 2 enables its symmetric ones"},
    {"-V,--device_cta_count", "16", "set NCCL_MIN_CTAS and NCCL_MAX_CTAS in the environment"},
    {"-M,--memory", "0", "use --dry-run, which prints the memory that a rank needs"},
    {"-u,--unalign", "0",
     "use --sizes without --compat: odd sizes are run exactly, so their shards are misaligned"},
    {"-I,--per_iter_timing", "0",
     "without --compat every repeat is timed, and the table shows their p99"},
    {"-K,--per_iter_skip", "0", "use -w for more untimed launches"},
});

constexpr auto kFlagsThatNeedCompat = std::to_array<MissingFlag>({
    {"-a,--average", "",
     "a sample is the slowest rank's, and --benchmark_out has each rank's median"},
    {"-z,--blocking", "0", "--timing isolated waits for each batch"},
    {"-N,--run_cycles", "1", "use --benchmark_repetitions"},
    {"-J,--output_file", "", "use --benchmark_out"},
});

// nccl-tests has one method, and its table only has a row for each size and a column for each
// placement. These options would not fit in.
constexpr std::array kNotWithCompat{"--sizes",
                                    "--layout",
                                    "--matrix",
                                    "--model",
                                    "--overlap",
                                    "--placement",
                                    "--alloc",
                                    "--strategy",
                                    "--bucket-size",
                                    "--pack-below",
                                    "--wire-dtype",
                                    "--tune",
                                    "--tune-exhaustive",
                                    "--tune-library",
                                    "--algo",
                                    "--proto",
                                    "--ctas",
                                    "--streams",
                                    "--timing",
                                    "--depth",
                                    "--per-rank",
                                    "--benchmark_min_time",
                                    "--benchmark_repetitions",
                                    "--benchmark_enable_random_interleaving",
                                    "--benchmark_filter"};

template <typename Reader>
void read_variable(const char* name, Reader read) {
  const char* const value = std::getenv(name);
  try {
    if (value != nullptr && *value != '\0') {
      read(value);
    }
  } catch (const InputError& error) {
    throw InputError("{}: {}", name, error.what());
  }
}

void read_environment(Draft& draft) {
  read_variable("NCCL_TESTS_DEVICE", [&](const char* text) {
    draft.first_device = static_cast<int>(read_count(text, 0, kMaxRanks));
  });
  read_variable("NCCL_TESTS_MIN_BW", [&](const char* text) {
    draft.output.nccl_tests_table->min_bus_bandwidth =
        read_decimal(text, "a bandwidth; write GB/s as 180 or 42.5");
  });
  std::optional<GroupSpec> split;
  read_variable("NCCL_TESTS_SPLIT_MASK", [&](const char* text) { split = parse_split_mask(text); });
  if (!split) {
    read_variable("NCCL_TESTS_SPLIT", [&](const char* text) { split = parse_split(text); });
  }
  if (!split || split->kind == GroupSpec::Kind::everyone) {
    return;
  }
  if (draft.has("--groups")) {
    throw InputError("--groups and NCCL_TESTS_SPLIT both divide the ranks; drop one of them");
  }
  if (draft.ranks_to_start > 1) {
    draft.notes.emplace_back(
        "NCCL_TESTS_SPLIT has no effect: nccl-tests splits by process, and would drive all the "
        "GPUs of -g from one");
  } else {
    draft.groups = *split;
  }
}

// alltoallv_perf takes its pattern from the environment: a matrix, or else a spread.
void read_alltoallv_environment(Draft& draft) {
  double spread = 1;
  double scale = 1;
  read_variable("NCCL_TESTS_ALLTOALLV_SPREAD", [&](const char* text) {
    if (spread = read_decimal(text, "a number from 0 to 1"); spread > 1) {
      throw InputError(quote(text) + " is not a number from 0 to 1");
    }
  });
  read_variable("NCCL_TESTS_ALLTOALLV_PRINT_SUMMARY", [&](const char* /*text*/) {
    draft.notes.emplace_back(
        "NCCL_TESTS_ALLTOALLV_PRINT_SUMMARY is not supported; --dry-run prints the counts");
  });
  read_variable("NCCL_TESTS_ALLTOALLV_MATRIX_SCALE",
                [&](const char* text) { scale = read_decimal(text, "a factor such as 2 or 0.5"); });
  read_variable("NCCL_TESTS_ALLTOALLV_MATRIX_FILE", [&](const char* path) {
    if (draft.has("--skew")) {
      throw InputError("a matrix has its own skew; unset the variable, or drop --skew");
    }
    draft.matrix_files = {path};
    draft.nccl_tests_matrix_scale = scale;
    draft.sweep.reset();
    draft.notes.push_back(
        fmt::format("the matrix in {} takes the place of the sweep", quote(path)));
  });
  if (draft.sweep && !draft.has("--skew")) {
    draft.traffic.spread = spread;
  }
}

// nccl-tests takes one sample, of all the iterations back to back. With -G, a graph holds all the
// iterations and is replayed that many times.
void translate_iterations(Draft& draft, std::uint64_t iterations) {
  if (draft.pacing.blocking != Blocking::none && draft.graph_launches > 0) {
    if (std::exchange(draft.pacing.blocking, Blocking::none) != Blocking::untimed_barrier) {
      throw InputError("-z waits between iterations, which -G puts in one graph; drop one of them");
    }
    draft.notes.emplace_back("-z 3 has no effect with -G, as in nccl-tests");
  }
  draft.schedule.repeats = 1;
  draft.launches.strategies.front().batches_per_graph = iterations;
  draft.pacing.depth = iterations * std::max<std::uint64_t>(draft.graph_launches, 1);
  if (draft.pacing.depth > kMaxRepeats) {
    throw InputError("-n times -G is past the limit of {} repeats; lower one of them", kMaxRepeats);
  }
  // That tool has no time-out, so its scripts may spend any time in one launch.
  if (!draft.has("--timeout")) {
    draft.time_limit.batches_in_a_launch = static_cast<int>(draft.pacing.depth);
  }
}

OptionGroup flags_of_nccl_tests(Draft& draft) {
  const auto read_json_name = [](const std::string& text) {
    if (!text.ends_with(".json")) {
      throw InputError("{} must end in .json, as in nccl-tests", quote(text));
    }
    return read_file_name(text);
  };
  return {
      "Flags of nccl-tests",
      {count<AcrossRanks>("-a,--average",
                          "Over the ranks: 0 the first, 1 the mean (default), 2 min, 3 max",
                          draft.pacing.across, 0, 3),
       count<Blocking>(
           "-z,--blocking",
           "After each iteration: 0 nothing (default), 1 a barrier, 2 a wait, 3 an untimed barrier",
           draft.pacing.blocking, 0, 3),
       count("-N,--run_cycles", "Run each sweep N times; 0 for no end (1)", draft.cycles, 0,
             INT_MAX),
       option("-J,--output_file", "FILE", "Also write the table as JSON",
              draft.output.table_json_file, read_json_name)}};
}

// A program that is called by nccl-tests' name for it needs no --compat. Vendors' builds add
// endings such as _mpi to those names.
bool asks_for_compat(Draft& draft, const Collective& collective) {
  std::vector<std::string>& command = draft.command;
  const bool is_given = std::ranges::any_of(command, [](const std::string& word) {
    return word == "--compat" || word.starts_with("--compat=");
  });
  const std::string name = std::filesystem::path(command.front()).filename();
  if (is_given || !name.starts_with(collective.nccl_tests_name)) {
    return is_given;
  }
  command.insert(command.begin() + 1, {"--compat", "nccl-tests"});
  return true;
}

void add_refusals(std::span<const MissingFlag> flags, bool needs_compat, CommandSpec& spec) {
  for (const MissingFlag& flag : flags) {
    spec.groups.back().options.push_back(
        {flag.names, "N", "", [flag, needs_compat](const std::string& text) {
           if (text.empty() || text != flag.harmless_value) {
             throw InputError(
                 needs_compat
                     ? fmt::format("it needs --compat nccl-tests; otherwise {}", flag.equivalent)
                     : fmt::format("nccl-tests' {:.2} {} is not supported; {}", flag.names,
                                   quote(text), flag.equivalent));
           }
         }});
  }
}

}  // namespace

void add_nccl_tests_options(Draft& draft, CommandSpec& spec) {
  const Collective& collective = describe(draft.program.collective.value());
  add_refusals(kMissingFlags, false, spec);
  draft.compat = asks_for_compat(draft, collective);
  if (!draft.compat) {
    return add_refusals(kFlagsThatNeedCompat, true, spec);
  }
  draft.sweep = Sweep{.trimmed = true};
  draft.dtypes = {{DType::float32}};
  draft.placements = {{Placement::out_of_place, Placement::in_place}};
  draft.pacing = usual_pacing(TimingMethod::nccl_tests);
  draft.schedule.warmups = 1;
  // As with the getopt of nccl-tests, whose scripts put overrides after their defaults.
  spec.last_wins = true;
  spec.purpose = fmt::format("Times {} as nccl-tests' {} does, and prints that tool's table.",
                             collective.name, collective.nccl_tests_name);
  spec.examples = fmt::format(
      "Examples:\n  {0} -b 8 -e 128M -f 2 -g 8\n  mpirun -np 16 {0} -b 1G -e 8G -f 2 -J run.json",
      collective.nccl_tests_name);
  spec.groups.push_back(flags_of_nccl_tests(draft));
  for (const char* option : kNotWithCompat) {
    set_help(spec, {{option, ""}});
  }
  set_help(spec, {{"--shard", ""},
                  {"--dtype", "float (default), half, bfloat16, double, int32 and others, or all"},
                  {"--cudagraph", "Put the iterations in a graph, and replay it N times (0)"},
                  {"--warmup", "Untimed iterations (1)"},
                  {"--repeat", "Iterations, which are timed back to back (20)"}});
}

void translate_nccl_tests_options(Draft& draft) {
  for (const char* option : kNotWithCompat) {
    if (draft.has(option)) {
      throw InputError(
          "{} does not go with --compat nccl-tests, which fixes the method and sweeps "
          "-b to -e; drop one of them",
          option);
    }
  }
  const std::uint64_t iterations = draft.schedule.repeats.value_or(kDefaultDepth);
  translate_iterations(draft, iterations);
  draft.output.nccl_tests_table = {.sweep = draft.sweep.value(),
                                   .warmups = draft.schedule.warmups,
                                   .iterations = iterations,
                                   .checks = draft.schedule.checks,
                                   .graph_launches = draft.graph_launches,
                                   .threads = draft.threads,
                                   .gpus = draft.gpus,
                                   .cycles = draft.cycles,
                                   .blocking = draft.pacing.blocking,
                                   .command = draft.command};
  read_environment(draft);
  if (describe(draft.program.collective.value()).takes_matrix) {
    read_alltoallv_environment(draft);
  }
  draft.ends_sweep_at_free_memory = draft.sweep.has_value();
  draft.may_garble = true;
  draft.nccl.host_clock = true;
  draft.nccl.nccl_allocates = true;
  // Scripts that parse the table would mistake times on host memory for times on the GPUs.
  draft.option_that_rules_out_host = "--compat nccl-tests";
}

}  // namespace collbench
