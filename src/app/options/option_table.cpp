// Every option of the collectives' programs. The other programs take some of them.

#include <algorithm>
#include <climits>

#include "collbench/app/options/draft.hpp"
#include "collbench/app/options/option_values.hpp"
#include "collbench/base/limits.hpp"

namespace collbench {
namespace {

using Kind = OptionSpec::Kind;
using Text = const std::string&;

OptionSpec rare(OptionSpec spec) {
  spec.is_rare = true;
  return spec;
}

OptionGroup workload_options(Draft& draft) {
  const std::vector<OptionSpec> model = model_options(draft.source);
  return {
      "What to move",
      {repeatable(
           "--sizes", "[NAME=]A,B,...",
           "One layout; repeat for more. A size is NCCL's count (4096, 4K), bytes (8MiB), a shape "
           "(2560x7680), or N tensors of a size (256@320)",
           draft.layouts, parse_layout),
       repeatable("--layout", "NAME|FILE",
                  "gpt-layer (the default), or a file of sizes: text, CSV or JSON", draft.layouts,
                  read_layout_source),
       model.at(0), model.at(1),
       option("-d,--dtype,--datatype", "LIST",
              "float16 (default), bfloat16, float32/64, float8e4m3/e5m2, (u)int8/32/64, all",
              draft.dtypes, read_dtypes, Kind::list),
       option("-o,--op", "LIST", "The reduction: sum (default), prod, min, max, avg, all",
              draft.reductions, read_reductions, Kind::list),
       option("-r,--root", "LIST", "The root's rank in its group (0), or all", draft.roots,
              read_roots, Kind::list),
       option("--placement", "in|out|both", "Whether input and output overlap (in)",
              draft.placements, read_placements, Kind::list),
       rare(choice("--alloc", "per-repeat also times allocating the outputs (once)",
                   draft.allocation,
                   {{"once", Allocation::once}, {"per-repeat", Allocation::per_repeat}}))}};
}

OptionGroup sweep_options(Draft& draft) {
  const auto sweep = [&draft]() -> Sweep& {
    return draft.sweep ? *draft.sweep : draft.sweep.emplace();
  };
  const auto bytes = [&draft, sweep](std::uint64_t Sweep::*field) {
    return [&draft, sweep, field](Text text) { sweep().*field = read_bytes(text, draft.compat); };
  };
  return {"A sweep of sizes, in total bytes",
          {{"-b,--minbytes", "BYTES", "The first size (32M)", bytes(&Sweep::min_bytes)},
           {"-e,--maxbytes", "BYTES", "The last size (32M)", bytes(&Sweep::max_bytes)},
           {"-f,--stepfactor", "N", "Multiply by N at each step",
            // nccl-tests takes a factor of 1, which leaves the step to -i.
            [&draft, sweep](Text text) {
              sweep().factor = read_count(text, draft.compat ? 1 : 2, INT_MAX);
            }},
           rare({"-i,--stepbytes", "BYTES", "Or add this at each step (1M)",
                 bytes(&Sweep::step_bytes)}),
           rare({"-m,--agg_iters", "N", "Tensors of that size in each batch (1)",
                 [sweep](Text text) { sweep().tensors = read_count(text, 1, kMaxTensors); }})}};
}

OptionGroup launch_options(Draft& draft) {
  SearchSpace& launches = draft.launches;
  const auto choose_strategies = [&](Text text) {
    const Selection<Strategy> chosen = read_strategies(text);
    launches.strategies = chosen.values;
    draft.all_strategies = chosen.all;
  };
  const auto tune = [&draft](Tuning tuning) {
    return [&draft, tuning](Text text) {
      draft.tuning = text == "1" ? std::max(draft.tuning, tuning) : draft.tuning;
    };
  };
  return {
      "How to launch it",
      {{"--strategy", "LIST",
        "grouped (default), each, flat, bucketed, hybrid, contiguous, or all; several are ranked",
        choose_strategies, Kind::list},
       rare(option("--bucket-size", "BYTES,...", "Where bucketed closes a bucket (25M)",
                   launches.bucket_bytes, read_byte_list, Kind::list)),
       rare(option("--pack-below", "BYTES,...", "hybrid packs the tensors smaller than this (256K)",
                   launches.pack_below, read_byte_list, Kind::list)),
       rare(option("--wire-dtype", "TYPE",
                   "Convert to this floating-point type while packing, and back", draft.wire,
                   read_wire_dtype)),
       {"--streams", "N", "Spread the calls over N streams and communicators (1)",
        [&](Text text) { launches.lanes = std::vector{read_count(text, 1, kMaxStreams)}; }},
       flag("--graph", "Replay a CUDA graph, or MPI persistent requests", draft.graph_launches),
       rare(count("-G,--cudagraph", "The same as --graph, if N is above 0", draft.graph_launches, 0,
                  kMaxRepeats)),
       {"--tune", "", "Search the launch settings that are not given, and print the best",
        tune(Tuning::search), Kind::flag},
       rare({"--tune-exhaustive", "", "Like --tune, but measure and rank every candidate in full",
             tune(Tuning::exhaustive), Kind::flag})}};
}

std::vector<OptionSpec> library_options(Draft& draft) {
  return {
      option("--tune-library", "[FOLDER]",
             "Search --algo, --proto and --ctas, and write env.sh to the folder",
             draft.tuning_folder, std::identity(), Kind::optional),
      rare(option("--algo", "LIST",
                  "NCCL's or MPICH's algorithms, auto, or all; several are ranked",
                  draft.library[0], read_algorithms, Kind::list)),
      rare(option("--proto", "LIST", "NCCL's protocols: ll, ll128, simple, auto, or all",
                  draft.library[1], read_protocols, Kind::list)),
      rare(option("--ctas", "LIST", "NCCL's CTAs: 1 to 64, auto, or all for the powers of 2 to 32",
                  draft.library[2], read_ctas, Kind::list)),
      rare(choice("-U,--tuning", "Show NCCL's algorithm, protocol and channels (1; --compat has 0)",
                  draft.nccl.would_observe, {{"0", false}, {"1", true}}))};
}

OptionGroup placement_options(Draft& draft) {
  constexpr std::uint64_t kMostGpusOfAHost = 1024;
  using enum BackendChoice;
  using enum Registration;
  return {
      "Where to run it",
      {choice("--backend", "auto (default) is nccl if every rank has a GPU, else mpi",
              draft.backend, {{"auto", automatic}, {"nccl", nccl}, {"mpi", mpi}}),
       option("--groups", "GROUPS",
              "Groups side by side (node, rail, size:K, stride:K), or ranks (0,1)", draft.groups,
              parse_groups),
       count("-g,--ngpus", "With no launcher, start a rank for each of N GPUs of this host (1)",
             draft.gpus, 1, kMostGpusOfAHost),
       rare(count("-t,--nthreads", "Multiply -g by N, as in nccl-tests (1)", draft.threads, 1,
                  kMostGpusOfAHost)),
       rare(option("--devices", "0,1,...", "The GPU of each rank on a host", draft.devices,
                   read_devices)),
       rare(flag("--share-gpu", "Let ranks share a GPU, to check correctness", draft.share_gpu)),
       rare(choice("-R,--register,--local_register",
                   "Register the buffers with NCCL: no (0), locally (1), or symmetrically (2)",
                   draft.registration,
                   {{"0", none},
                    {"1", local},
                    {"2", symmetric},
                    {"none", none},
                    {"local", local},
                    {"symmetric", symmetric}}))}};
}

OptionGroup measurement_options(Draft& draft) {
  Schedule& schedule = draft.schedule;
  return {
      "How to measure it",
      {count("-w,--warmup,--warmup_iters", "Untimed launches after the first (5)", schedule.warmups,
             0, kMaxRepeats),
       count("-n,--repeat,--iters", "Timed repeats (10 or more, until the median is known to 2%)",
             schedule.repeats, 1, kMaxRepeats),
       rare({"--benchmark_min_time", "TIME",
             "Stop adding repeats after this long (0.1s); Nx is -n N",
             [&](Text text) { read_min_time(text, schedule); }}),
       rare(choice("--timing", "One batch after a barrier (default), or several back to back",
                   draft.pacing.method,
                   {{"isolated", TimingMethod::isolated}, {"pipelined", TimingMethod::pipelined}})),
       rare(count("--depth", "Batches in each pipelined repeat (20)", draft.pacing.depth, 1,
                  kMaxRepeats)),
       option("--overlap", "[US]",
              "Also time US microseconds of compute, alone and beside the batch", draft.overlap_us,
              read_compute_time, Kind::optional),
       rare(count("-c,--check", "Validated launches before and after timing; 0 for none (1)",
                  schedule.checks, 0, kMaxRepeats)),
       rare(option("-T,--timeout", "SECONDS",
                   "End the job after this long without progress; 0 for never (300)",
                   draft.time_limit.quiet,
                   [](Text text) { return std::chrono::seconds(read_count(text, 0, INT_MAX)); })),
       rare(count("--benchmark_repetitions", "Measure each case N times, and add aggregates (1)",
                  draft.repetitions, 1, kMaxCases)),
       rare(flag("--benchmark_enable_random_interleaving",
                 "Measure the cases and their repetitions in a random order", draft.interleaves)),
       rare(option("--benchmark_filter", "REGEX",
                   "Run the cases whose names match; -REGEX for the others", draft.filter)),
       rare(flag("--profile", "cudaProfilerStart/Stop around the timed repeats", schedule.profile)),
       choice("--compat", "Take that tool's flags, defaults and timing, and print its table",
              draft.compat, {{"nccl-tests", true}})}};
}

OptionGroup output_options(Draft& draft) {
  OutputOptions& output = draft.output;
  const Choices<Format> formats{
      {"console", Format::console}, {"json", Format::json}, {"csv", Format::csv}};
  return {
      "Output",
      {choice("--benchmark_format", "For standard output (console)", output.format, formats),
       option("--benchmark_out", "FILE", "Also write the results to this file", output.file,
              read_file_name),
       rare(choice("--benchmark_out_format", "For that file (json)", output.file_format, formats)),
       rare(option("--benchmark_context", "KEY=VALUE,...", "Extra entries for the JSON context",
                   draft.context, read_context, Kind::list)),
       rare(flag("--benchmark_list_tests", "Print the case names and stop", draft.list_cases)),
       flag("--per-rank", "Each rank's times and lateness, and any straggler",
            draft.schedule.per_rank),
       flag("--dry-run", "Print each case's plan and memory, and stop", draft.dry_run),
       rare(flag("--progress,!--no-progress", "Show the running case (default: on a terminal)",
                 output.progress))}};
}

}  // namespace

std::vector<OptionGroup> option_table(Draft& draft) {
  OptionGroup launches = launch_options(draft);
  append(launches.options, library_options(draft));
  return {workload_options(draft),  sweep_options(draft),       launches,
          placement_options(draft), measurement_options(draft), output_options(draft)};
}

void set_help(CommandSpec& spec, const std::map<std::string, std::string>& help_of_option) {
  for (OptionGroup& group : spec.groups) {
    for (OptionSpec& each : group.options) {
      if (const auto found = help_of_option.find(each.long_name()); found != help_of_option.end()) {
        each.help = found->second;
        each.is_rare = false;
      }
    }
  }
}

}  // namespace collbench
