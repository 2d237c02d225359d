#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <functional>

#include "collbench/app/option_values.hpp"
#include "collbench/app/options.hpp"
#include "collbench/app/run_info.hpp"
#include "collbench/workload/errors.hpp"
#include "collbench/workload/limits.hpp"
#include "collbench/workload/text.hpp"

namespace collbench {
namespace {

using Reader = std::function<void(const std::string&)>;

// Google Benchmark reads `--benchmark_out` from BENCHMARK_OUT too.
std::string environment_name(const std::string& option) {
  std::string name = option.substr(2);
  for (char& letter : name) {
    letter = letter == '_' ? letter : static_cast<char>(letter - 'a' + 'A');
  }
  return name;
}

bool is_from_environment(const std::string& option, const std::string& value) {
  const char* const set =
      option.starts_with("--benchmark_") ? std::getenv(environment_name(option).c_str()) : nullptr;
  return set != nullptr && value == set;
}

// CLI11 finds the options. Their values are taken as text and read by option_values, because its
// own conversions accept forms such as 0x10 and 010.
class Parser {
 public:
  explicit Parser(CollectiveId collective)
      : program_(fmt::format("bench_{}", describe(collective).name)),
        app_(fmt::format("Times {} over layouts of tensors, each launched as one batch.",
                         describe(collective).name),
             program_) {
    options_.collective = collective;
    app_.allow_extras();  // CLI11 would list them backwards.
    app_.get_formatter()->column_width(36);
    app_.set_version_flag("--version", "collbench " + version());
    app_.footer(
        fmt::format("Sizes: 4096 or 4K elements; 8MiB in bytes; 2560x7680 for a shape; "
                    "256@320 for 256 tensors of 320.\n\n"
                    "Examples:\n"
                    "  mpirun -np 2 {0} --sizes 2457600,960,3@320 --benchmark_out=run.json\n"
                    "  mpirun -np 8 {0} --layout gpt-layer --strategy all -d bf16",
                    program_));
    add_workload_options();
    add_launch_options();
    add_measurement_options();
    add_output_options();
  }

  Options parse(const std::vector<std::string>& arguments) {
    try {
      std::vector<std::string> reversed = with_empty_values_apart(arguments);
      std::reverse(reversed.begin(), reversed.end());
      app_.parse(reversed);
    } catch (const CLI::CallForHelp&) {
      return {.reply = app_.help()};
    } catch (const CLI::CallForVersion& version) {
      return {.reply = std::string(version.what()) + "\n"};
    } catch (const CLI::ParseError& error) {
      throw InputError(fmt::format("{}; see {} --help", error.what(), program_));
    }
    if (const auto extras = app_.remaining(); !extras.empty()) {
      throw InputError(
          fmt::format("not expected: {}; see {} --help", quote(shell_join(extras)), program_));
    }
    if (options_.layouts.empty()) {
      options_.layouts.push_back(preset_layout(kDefaultPreset));
    }
    return options_;
  }

 private:
  // CLI11 would take the argument after `--option=` as its value.
  static std::vector<std::string> with_empty_values_apart(
      const std::vector<std::string>& arguments) {
    std::vector<std::string> separated;
    for (const std::string& argument : arguments) {
      if (argument.starts_with("--") && argument.find('=') == argument.size() - 1) {
        separated.insert(separated.end(), {argument.substr(0, argument.size() - 1), ""});
      } else {
        separated.push_back(argument);
      }
    }
    return separated;
  }

  CLI::Option* add(const std::string& names, const std::string& value, const std::string& help,
                   const Reader& read) {
    const std::string name = names.substr(names.find("--"));
    const auto read_or_explain = [name, read](const CLI::results_t& values) {
      const std::string text = fmt::format("{}", fmt::join(values, ","));
      try {
        read(text);
      } catch (const InputError& error) {
        throw InputError(
            fmt::format("{}: {}", is_from_environment(name, text) ? environment_name(name) : name,
                        error.what()));
      }
      return true;
    };
    CLI::Option* const option = app_.add_option(names, read_or_explain, help);
    if (name.starts_with("--benchmark_")) {
      option->envname(environment_name(name));
    }
    return option->type_name(value)->group(group_);
  }

  // Giving the option again adds to the list.
  void add_list(const std::string& names, const std::string& value, const std::string& help,
                const Reader& read) {
    add(names, value, help, read)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }

  // Read as they come, so that layouts run in the order given.
  void add_layout(const std::string& name, const std::string& value, const std::string& help,
                  LayoutSpec (*read)(std::string_view)) {
    add(name, value, help, [this, read](const std::string& text) {
      options_.layouts.push_back(read(text));
    })->trigger_on_parse();
  }

  void add_workload_options() {
    group_ = "What to move";
    add_layout("--sizes", "[NAME=]A,B,...",
               "One layout, as NCCL's count for each tensor; repeat for more layouts",
               parse_layout);
    add_layout("--layout", "NAME", "A preset layout: gpt-layer (the default)", preset_layout);
    add_list("-d,--dtype", "LIST", "float16 (default), bfloat16, float32, or all",
             [this](const auto& text) { options_.dtypes = read_dtypes(text); });
    add("-o,--op", "NAME", "The reduction: sum", read_reduction);
    add_list("--placement", "in|out|both", "Whether the input is a view into the output (in)",
             [this](const auto& text) { options_.placements = read_placements(text); });
    add("--alloc", "once|per-repeat", "per-repeat also times allocating the outputs (once)",
        [this](const auto& text) { options_.allocation = read_allocation(text); });
  }

  void add_launch_options() {
    group_ = "How to launch it";
    add("--backend", "auto|nccl|mpi", "auto (default) is nccl if every rank has a GPU, else mpi",
        [this](const auto& text) { options_.backend = read_backend(text); });
    add_list("--strategy", "LIST", "grouped (default), each, or all",
             [this](const auto& text) { options_.strategies = read_strategies(text); });
    add("--streams", "N", "Spread the tensors over N streams and communicators (1)",
        [this](const auto& text) { options_.streams = read_count(text, 1, kMaxStreams); });
    app_.add_flag("--graph", options_.graph, "Replay a CUDA graph, or MPI persistent requests")
        ->group(group_);
    app_.add_flag("--share-gpu", options_.share_gpu, "Let ranks share a GPU, to check correctness")
        ->group(group_);
  }

  void add_measurement_options() {
    group_ = "How to measure it";
    Schedule& schedule = options_.schedule;
    add("-w,--warmup", "N", "Untimed launches after the first (5)",
        [&](const auto& text) { schedule.warmups = read_count(text, 0, kMaxRepeats); });
    add("-n,--repeat", "N", "Timed repeats (10 or more, until the median is known to 2%)",
        [&](const auto& text) { schedule.repeats = read_count(text, 1, kMaxRepeats); });
    add("--benchmark_min_time", "TIME", "Stop adding repeats after this long (0.1s); Nx is -n N",
        [&](const auto& text) {
          const auto fixed = schedule.repeats;
          read_min_time(text, schedule);
          if (fixed && fixed != schedule.repeats &&
              !is_from_environment("--benchmark_min_time", text)) {
            throw InputError("it gives another number of repeats than --repeat; drop one of them");
          }
          schedule.repeats = fixed ? fixed : schedule.repeats;
        });
    add("-c,--check", "N", "Validated launches before and after timing; 0 for none (1)",
        [&](const auto& text) { schedule.checks = read_count(text, 0, kMaxRepeats); });
    add("--benchmark_repetitions", "N", "Measure each case N times, and add aggregates (1)",
        [this](const auto& text) { options_.repetitions = read_count(text, 1, kMaxCases); });
    add("--benchmark_filter", "REGEX", "Run the cases whose names match; -REGEX for the others",
        [this](const auto& text) { options_.filter = text; });
    app_.add_flag("--profile", schedule.profile, "cudaProfilerStart/Stop around the timed repeats")
        ->group(group_);
  }

  void add_output_options() {
    group_ = "Output";
    OutputOptions& output = options_.output;
    add("--benchmark_format", "FORMAT", "For standard output: console (default), json or csv",
        [&](const auto& text) { output.format = read_format(text); });
    add("--benchmark_out", "FILE", "Also write the results to this file",
        [&](const auto& text) { output.file = read_file_name(text); });
    add("--benchmark_out_format", "FORMAT", "For that file: json (default), csv or console",
        [&](const auto& text) { output.file_format = read_format(text); });
    add_list("--benchmark_context", "KEY=VALUE,...", "Extra entries for the JSON context",
             [this](const auto& text) { options_.context = read_context(text); });
    app_.add_flag("--benchmark_list_tests", options_.list_cases, "Print the case names and stop")
        ->envname("BENCHMARK_LIST_TESTS")
        ->group(group_);
    app_.add_flag_function(
            "--progress,!--no-progress", [&](std::int64_t wanted) { output.progress = wanted > 0; },
            "Show the running case (default: on a terminal)")
        ->group(group_);
  }

  std::string program_;
  CLI::App app_;
  std::string group_;
  Options options_;
};

}  // namespace

Options parse_command_line(CollectiveId collective, const std::vector<std::string>& arguments) {
  return Parser(collective).parse(arguments);
}

}  // namespace collbench
