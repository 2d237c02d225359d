#include "collbench/app/nccl_tests_options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "collbench/app/option_values.hpp"
#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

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

// The table has a row for each size, and a column for each placement.
constexpr std::array kNotWithCompat{"--sizes",
                                    "--layout",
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
    throw InputError(fmt::format("{}: {}", name, error.what()));
  }
}

void read_environment(Options& options) {
  CompatOptions& compat = *options.compat;
  read_variable("NCCL_TESTS_DEVICE", [&](const char* text) {
    compat.device = static_cast<int>(read_count(text, 0, kMaxRanks));
  });
  read_variable("NCCL_TESTS_MIN_BW",
                [&](const char* text) { compat.min_bus_bandwidth = read_bandwidth(text); });
  std::optional<GroupSpec> split;
  read_variable("NCCL_TESTS_SPLIT_MASK", [&](const char* text) { split = parse_split_mask(text); });
  if (!split) {
    read_variable("NCCL_TESTS_SPLIT", [&](const char* text) { split = parse_split(text); });
  }
  if (!split || split->kind == GroupSpec::Kind::everyone) {
    return;
  }
  if (options.groups.kind != GroupSpec::Kind::everyone) {
    throw InputError("--groups and NCCL_TESTS_SPLIT both divide the ranks; drop one of them");
  }
  if (options.gpus_in_a_process() > 1) {
    options.warnings.emplace_back(
        "NCCL_TESTS_SPLIT has no effect: nccl-tests splits by process, and would drive all the "
        "GPUs of -g from one");
  } else {
    options.groups = *split;
  }
}

void settle_blocking(Options& options) {
  if (options.pacing.blocking == Blocking::none || options.graph_launches == 0) {
    return;
  }
  if (options.pacing.blocking != Blocking::untimed_barrier) {
    throw InputError("-z waits between iterations, which -G puts in one graph; drop one of them");
  }
  options.pacing.blocking = Blocking::none;
  options.warnings.emplace_back("-z 3 has no effect with -G, as in nccl-tests");
}

std::string read_json_file_name(const std::string& text) {
  if (!text.ends_with(".json")) {
    throw InputError(fmt::format("{} must end in .json, as in nccl-tests", quote(text)));
  }
  return read_file_name(text);
}

}  // namespace

std::vector<std::string> with_implied_compat(CollectiveId collective,
                                             std::vector<std::string> command) {
  // Vendors' builds add endings such as _mpi.
  const std::string name = std::filesystem::path(command.front()).filename();
  if (name.starts_with(describe(collective).nccl_tests_name) && !asks_for_compat(command)) {
    command.insert(command.begin() + 1, {"--compat", "nccl-tests"});
  }
  return command;
}

bool asks_for_compat(const std::vector<std::string>& command) {
  return std::ranges::any_of(command, [](const std::string& word) {
    return word == "--compat" || word.starts_with("--compat=");
  });
}

void use_nccl_tests_defaults(Options& options) {
  options.compat.emplace();
  options.sweep = Sweep{.trimmed = true};
  options.dtypes = {{DType::float32}};
  options.placements = {{Placement::out_of_place, Placement::in_place}};
  options.pacing = usual_pacing(TimingMethod::nccl_tests);
  options.schedule.warmups = 1;
  options.schedule.repeats = kDefaultDepth;
}

OptionGroup nccl_tests_flags(ParsedOptions& parsed) {
  Options& options = parsed.options;
  const auto of_compat = [&options](const char* names, const char* usual, const char* otherwise,
                                    auto read) {
    return OptionSpec{
        names, "N", "", [=, &options](const std::string& text) {
          if (options.compat) {
            read(text);
          } else if (text.empty() || text != usual) {
            throw InputError(fmt::format("it needs --compat nccl-tests; otherwise {}", otherwise));
          }
        }};
  };
  using Text = const std::string&;
  OptionGroup group{
      "",
      {of_compat("-a,--average", "",
                 "a sample is the slowest rank's, and --benchmark_out has each rank's median",
                 [&](Text text) {
                   options.pacing.across = static_cast<AcrossRanks>(read_count(text, 0, 3));
                 }),
       of_compat("-z,--blocking", "0", "--timing isolated waits for each batch",
                 [&](Text text) {
                   options.pacing.blocking = static_cast<Blocking>(read_count(text, 0, 3));
                 }),
       of_compat("-N,--run_cycles", "1", "use --benchmark_repetitions",
                 [&](Text text) { options.compat->cycles = read_count(text, 0, INT_MAX); }),
       of_compat("-J,--output_file", "", "use --benchmark_out",
                 [&](Text text) { options.compat->json_file = read_json_file_name(text); })}};
  for (const MissingFlag& flag : kMissingFlags) {
    group.options.push_back({flag.names, "N", "", [flag](const std::string& text) {
                               if (text.empty() || text != flag.harmless_value) {
                                 throw InputError(
                                     fmt::format("nccl-tests' {:.2} {} is not supported; {}",
                                                 flag.names, quote(text), flag.equivalent));
                               }
                             }});
  }
  return group;
}

void settle_as_nccl_tests(ParsedOptions& parsed) {
  Options& options = parsed.options;
  for (const char* option : kNotWithCompat) {
    if (parsed.given.contains(option)) {
      throw InputError(
          fmt::format("{} does not go with --compat nccl-tests, which fixes the method and sweeps "
                      "-b to -e; drop one of them",
                      option));
    }
  }
  read_environment(options);
  settle_blocking(options);
  // Its one sample is all the iterations back to back. A graph holds them all, and is replayed.
  const std::uint64_t iterations = std::exchange(options.schedule.repeats, 1).value();
  options.launches.strategies.front().batches_per_graph = iterations;
  options.pacing.depth = iterations * std::max<std::uint64_t>(options.graph_launches, 1);
  if (options.pacing.depth > kMaxRepeats) {
    throw InputError(
        fmt::format("-n times -G is past the limit of {} repeats; lower one of them", kMaxRepeats));
  }
  // That tool has no time-out, so its scripts may spend any time in one launch.
  if (!parsed.given.contains("--timeout")) {
    options.time_limit.batches_in_a_launch = static_cast<int>(options.pacing.depth);
  }
}

NcclTestsSettings fit_nccl_tests_sweep(Request& request, std::uint64_t free_bytes) {
  const Options& options = request.options;
  NcclTestsSettings settings{.sweep = *options.sweep,
                             .warmups = options.schedule.warmups,
                             .iterations = options.launches.strategies.front().batches_per_graph,
                             .checks = options.schedule.checks,
                             .graph_launches = options.graph_launches,
                             .threads = options.threads,
                             .gpus = options.gpus_in_a_thread,
                             .cycles = options.compat->cycles,
                             .blocking = options.pacing.blocking,
                             .min_bus_bandwidth = options.compat->min_bus_bandwidth};
  // An input, an output, and as much again for the library.
  const std::uint64_t most = free_bytes / 3 / settings.sweep.tensors;
  if (settings.sweep.min_bytes <= most && most < settings.sweep.max_bytes) {
    settings.reduced_max_bytes = most;
    Options reduced = options;
    reduced.sweep->max_bytes = most;
    request.list = select_cases(reduced, request.partition);
    request.list.warnings.push_back(
        fmt::format("the sweep ends at {} bytes, for lack of memory", most));
  }
  return settings;
}

}  // namespace collbench
