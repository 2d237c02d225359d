#include "collbench/app/option_table.hpp"

#include <climits>
#include <cstdlib>

#include "collbench/app/option_values.hpp"
#include "collbench/app/strategy_options.hpp"
#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"

namespace collbench {
namespace {

using Kind = OptionSpec::Kind;
using Text = const std::string&;

OptionSpec flag(const char* names, const char* help, bool& target) {
  return {names, "", help, [&target](Text text) { target = text == "1"; }, Kind::flag};
}

OptionSpec count(const char* names, const char* help, std::uint64_t& target, std::uint64_t least,
                 std::uint64_t most) {
  return {names, "N", help,
          [&target, least, most](Text text) { target = read_count(text, least, most); }};
}

OptionGroup workload_options(Options& options) {
  OptionGroup group{
      "What to move",
      {{"--sizes", "[NAME=]A,B,...",
        "One layout, as NCCL's count for each tensor; repeat for more layouts",
        [&](Text text) { options.layouts.push_back(parse_layout(text)); }, Kind::each},
       {"--layout", "NAME|FILE", "gpt-layer (the default), or a file of sizes: text, CSV or JSON",
        [&](Text text) { options.layouts.push_back(read_layout_source(text)); }, Kind::each},
       {"-d,--dtype,--datatype", "LIST",
        "float16 (default), bfloat16, float32/64, float8e4m3/e5m2, (u)int8/32/64, all",
        [&](Text text) { options.dtypes = read_dtypes(text); }, Kind::list},
       {"-o,--op", "LIST", "The reduction: sum (default), prod, min, max, avg, all",
        [&](Text text) { options.reductions = read_reductions(text); }, Kind::list},
       {"-r,--root", "LIST", "The root's rank in its group (0), or all",
        [&](Text text) { options.roots = read_roots(text); }, Kind::list},
       {"--placement", "in|out|both",
        "Whether input and output overlap (in; out for alltoall and sendrecv)",
        [&](Text text) { options.placements = read_placements(text); }, Kind::list},
       {"--alloc", "once|per-repeat", "per-repeat also times allocating the outputs (once)",
        [&](Text text) { options.allocation = read_allocation(text); }}}};
  const std::vector<OptionSpec> of_models = model_options(options.source);
  group.options.insert(group.options.begin() + 2, of_models.begin(), of_models.end());
  return group;
}

OptionGroup sweep_options(Options& options) {
  const auto sweep = [&options]() -> Sweep& {
    return options.sweep ? *options.sweep : options.sweep.emplace();
  };
  const auto bytes = [&](std::uint64_t Sweep::*field) {
    return [&options, sweep, field](Text text) {
      sweep().*field = read_bytes(text, options.compat.has_value());
    };
  };
  // To nccl-tests, a factor of 1 means that the step counts.
  const std::uint64_t least_factor = options.compat ? 1 : 2;
  return {"A sweep of sizes, in total bytes",
          {{"-b,--minbytes", "BYTES", "The first size (32M)", bytes(&Sweep::min_bytes)},
           {"-e,--maxbytes", "BYTES", "The last size (32M)", bytes(&Sweep::max_bytes)},
           {"-f,--stepfactor", "N", "Multiply by N at each step",
            [=](Text text) { sweep().factor = read_count(text, least_factor, INT_MAX); }},
           {"-i,--stepbytes", "BYTES", "Or add this at each step (1M)", bytes(&Sweep::step_bytes)},
           {"-m,--agg_iters", "N", "Tensors of that size in each batch (1)",
            [=](Text text) { sweep().tensors = read_count(text, 1, kMaxTensors); }}}};
}

OptionGroup placement_options(Options& options) {
  constexpr std::uint64_t kMostGpusOfAHost = 1024;
  return {
      "Where to run it",
      {{"--backend", "auto|nccl|mpi", "auto (default) is nccl if every rank has a GPU, else mpi",
        [&](Text text) { options.backend = read_backend(text); }},
       {"--groups", "GROUPS",
        "Run in groups side by side: node, rail, size:K, stride:K; or on ranks 0,1",
        [&](Text text) { options.groups = parse_groups(text); }},
       count("-g,--ngpus", "With no launcher, start a rank for each of N GPUs of this host (1)",
             options.gpus_in_a_thread, 1, kMostGpusOfAHost),
       count("-t,--nthreads", "Multiply -g by N, as in nccl-tests (1)", options.threads, 1,
             kMostGpusOfAHost),
       {"--devices", "0,1,...", "The GPU of each rank on a host",
        [&](Text text) { options.devices = read_numbers(text); }},
       flag("--share-gpu", "Let ranks share a GPU, to check correctness", options.share_gpu),
       {"-R,--register,--local_register", "0|1|2",
        "Register the buffers with NCCL: no (0), locally, or symmetrically",
        [&](Text text) { options.registration = read_registration(text); }}}};
}

void read_min_time_beside_repeats(Text text, Schedule& schedule) {
  const auto fixed = schedule.repeats;
  read_min_time(text, schedule);
  if (fixed && fixed != schedule.repeats && !is_from_environment("--benchmark_min_time", text)) {
    throw InputError("it gives another number of repeats than --repeat; drop one of them");
  }
  schedule.repeats = fixed ? fixed : schedule.repeats;
}

OptionGroup measurement_options(Options& options) {
  Schedule& schedule = options.schedule;
  return {
      "How to measure it",
      {count("-w,--warmup,--warmup_iters", "Untimed launches after the first (5)", schedule.warmups,
             0, kMaxRepeats),
       {"-n,--repeat,--iters", "N", "Timed repeats (10 or more, until the median is known to 2%)",
        [&](Text text) { schedule.repeats = read_count(text, 1, kMaxRepeats); }},
       {"--benchmark_min_time", "TIME", "Stop adding repeats after this long (0.1s); Nx is -n N",
        [&](Text text) { read_min_time_beside_repeats(text, schedule); }},
       {"--timing", "isolated|pipelined",
        "One batch after a barrier (default), or several back to back",
        [&](Text text) { options.pacing.method = read_timing(text); }},
       count("--depth", "Batches in each pipelined repeat (20)", options.pacing.depth, 1,
             kMaxRepeats),
       {"--overlap", "[US]",
        "Also time US microseconds of compute (as long as the batch), alone and beside it",
        [&](Text text) { options.overlap_us = read_compute_time(text); }, Kind::optional},
       count("-c,--check", "Validated launches before and after timing; 0 for none (1)",
             schedule.checks, 0, kMaxRepeats),
       {"-T,--timeout", "SECONDS",
        "End the job after this long without progress; 0 for never (300)",
        [&](Text text) {
          options.time_limit = {std::chrono::seconds(read_count(text, 0, INT_MAX))};
        }},
       count("--benchmark_repetitions", "Measure each case N times, and add aggregates (1)",
             options.repetitions, 1, kMaxCases),
       flag("--benchmark_enable_random_interleaving",
            "Measure the cases and their repetitions in a random order", options.interleaves),
       {"--benchmark_filter", "REGEX", "Run the cases whose names match; -REGEX for the others",
        [&](Text text) { options.filter = text; }},
       flag("--profile", "cudaProfilerStart/Stop around the timed repeats", schedule.profile),
       {"--compat", "nccl-tests",
        "Take that tool's flags, defaults and timing, and print its table", read_compat}}};
}

OptionGroup output_options(Options& options) {
  OutputOptions& output = options.output;
  return {"Output",
          {{"--benchmark_format", "FORMAT", "For standard output: console (default), json or csv",
            [&](Text text) { output.format = read_format(text); }},
           {"--benchmark_out", "FILE", "Also write the results to this file",
            [&](Text text) { output.file = read_file_name(text); }},
           {"--benchmark_out_format", "FORMAT", "For that file: json (default), csv or console",
            [&](Text text) { output.file_format = read_format(text); }},
           {"--benchmark_context", "KEY=VALUE,...", "Extra entries for the JSON context",
            [&](Text text) { options.context = read_context(text); }, Kind::list},
           flag("--benchmark_list_tests", "Print the case names and stop", options.list_cases),
           flag("--per-rank", "Each rank's times and lateness, and any straggler",
                options.schedule.per_rank),
           flag("--dry-run", "Print each case's plan and memory, and stop", options.dry_run),
           {"--progress,!--no-progress", "", "Show the running case (default: on a terminal)",
            [&](Text text) { output.progress = text == "1"; }, Kind::flag}}};
}

}  // namespace

std::vector<OptionGroup> option_table(ParsedOptions& parsed) {
  Options& options = parsed.options;
  return {workload_options(options),  sweep_options(options),       strategy_options(options),
          placement_options(options), measurement_options(options), output_options(options)};
}

std::vector<OptionGroup> some_options(ParsedOptions& parsed,
                                      std::map<std::string, std::string> kept) {
  for (const char* name :
       {"--backend", "--ngpus", "--nthreads", "--devices", "--share-gpu", "--check", "--timeout",
        "--progress", "--benchmark_min_time", "--benchmark_format", "--benchmark_out",
        "--benchmark_out_format", "--benchmark_context", "--benchmark_list_tests"}) {
    kept.try_emplace(name);
  }
  std::vector<OptionGroup> groups = option_table(parsed);
  for (OptionGroup& group : groups) {
    std::erase_if(group.options,
                  [&](const OptionSpec& spec) { return !kept.contains(spec.long_name()); });
    for (OptionSpec& spec : group.options) {
      const std::string& help = kept.at(spec.long_name());
      spec.help = help.empty() ? spec.help : help;
    }
  }
  return groups;
}

}  // namespace collbench
