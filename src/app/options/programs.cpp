// Each program's options, defaults and help.

#include <fmt/format.h>

#include "collbench/app/backend_choice.hpp"
#include "collbench/app/options/draft.hpp"
#include "collbench/app/options/option_values.hpp"

namespace collbench {
namespace {

// Returns the options named in `kept`, and those that every program has.
std::vector<OptionGroup> common_options_and(std::set<std::string> kept, Draft& draft) {
  kept.insert({"--dtype", "--backend", "--groups", "--ngpus", "--nthreads", "--devices",
               "--share-gpu", "--warmup", "--repeat", "--check", "--timeout", "--progress",
               "--benchmark_min_time", "--benchmark_format", "--benchmark_out",
               "--benchmark_out_format", "--benchmark_context", "--benchmark_list_tests"});
  std::vector<OptionGroup> groups = option_table(draft);
  for (OptionGroup& group : groups) {
    std::erase_if(group.options,
                  [&](const OptionSpec& spec) { return !kept.contains(spec.long_name()); });
  }
  return groups;
}

CommandSpec links_command(Draft& draft) {
  draft.schedule.warmups = 1;
  draft.schedule.fewest_repeats = 6;
  CommandSpec spec{.purpose =
                       "Times every pair of hosts in each direction, and names what is slow. On "
                       "one host, every pair of ranks.",
                   .examples =
                       "Examples:\n"
                       "  mpirun -hosts a,b,c,d -np 4 bench_links --benchmark_out=links.json\n"
                       "  mpirun -np 8 bench_links --sizes 256MiB",
                   .groups = common_options_and({"--sizes"}, draft)};
  set_help(spec, {{"--sizes", fmt::format("What each link carries ({} on GPUs, {} on the host)",
                                          kGpuTransfer, kHostTransfer)},
                  {"--dtype", "The type of its elements (float16)"},
                  {"--groups", "Only between these ranks, such as 0,8,16 (the first of each host)"},
                  {"--warmup", "Untimed launches after the first (1)"},
                  {"--repeat", "Timed repeats (6 or more, until the median is known to 2%)"}});
  return spec;
}

OptionGroup verdict_options(Draft& draft) {
  return {
      "The verdict",
      {option("--hardware", "NAME", kHardwareHelp, draft.hardware.hardware, read_hardware),
       option("--expect-link", "RATE", kExpectLinkHelp, draft.hardware.link_gbit, read_link_rate),
       option("--duration", "TIME", "Then keep the whole job busy for 90s, 10m or 1h, as a burn-in",
              draft.burn_in_seconds, read_duration),
       option("--exclude-file", "FILE", "Write the hosts to exclude, one on each line",
              draft.output.exclude_file, read_file_name),
       option("--prometheus", "FILE", "Write the verdict as a Prometheus text file",
              draft.output.prometheus_file, read_file_name)}};
}

CommandSpec cluster_check_command(Draft& draft) {
  draft.schedule.warmups = 0;
  draft.schedule.repeats = 4;
  draft.option_that_rules_out_host = "the check of the GPUs";
  draft.time_limit.quiet = std::chrono::minutes(2);
  CommandSpec spec{
      .purpose =
          "Tests inside every host, every rail between hosts and the whole job, and says which "
          "hosts to exclude. Start a rank for each GPU. The exit status is 1 if the cluster fails.",
      .examples =
          "Examples:\n"
          "  srun --ntasks-per-node=8 --gpus-per-node=8 bench_check --exclude-file bad.txt\n"
          "  mpirun -hosts a,b,c,d -ppn 8 bench_check --expect-link 400Gb --model llama3-8b\n"
          "  bench_check -g 8 --duration 1h --benchmark_out=burn-in.json",
      .groups = common_options_and({"--sizes", "--model", "--shard"}, draft)};
  spec.groups.insert(spec.groups.begin(), verdict_options(draft));
  set_help(
      spec,
      {{"--sizes", fmt::format("What each test moves (on GPUs {}, or {} in an all-reduce; else {})",
                               kGpuCheck, kGpuCheckAllreduce, kHostCheck)},
       {"--model", "Also estimate what a fault costs a training step of this model"},
       {"--shard", "How it is spread: zero3, fsdp1, fsdp2 (default) or ddp"},
       {"--dtype", "The type of the elements, and of the model (float16)"},
       {"--warmup", "Untimed launches after the first (0)"},
       {"--repeat", "Timed repeats of each run, of which the fastest counts (4)"},
       {"--timeout", "Call it a hang after this long without progress; 0 for never (120)"},
       {"--groups", ""},
       {"--benchmark_min_time", ""}});
  return spec;
}

CommandSpec step_command(Draft& draft) {
  draft.timed_unit = "step";
  // A step is long, and the first one is never timed anyway.
  draft.schedule.warmups = 0;
  draft.schedule.fewest_repeats = 6;
  CommandSpec spec{
      .purpose = "Times the communication of a whole training step, from a model or a trace.",
      .examples =
          "Examples:\n"
          "  mpirun -np 8 bench_step --model llama3-8b --shard fsdp2 -d bf16 --overlap\n"
          "  mpirun -np 8 bench_step --model resnet50 --shard ddp --overlap 90000 --tune\n"
          "  mpirun -np 64 bench_step --model llama3-70b --framework megatron --tp 8 --pp 4 --dp "
          "2\n"
          "  mpirun -np 2 bench_step --trace rank0.pt.trace.json.gz --strategy all",
      .groups = common_options_and({"--model",
                                    "--shard",
                                    "--op",
                                    "--strategy",
                                    "--bucket-size",
                                    "--pack-below",
                                    "--tune",
                                    "--tune-exhaustive",
                                    "--graph",
                                    "--cudagraph",
                                    "--per-rank",
                                    "--overlap",
                                    "--profile",
                                    "--dry-run",
                                    "--benchmark_repetitions",
                                    "--benchmark_enable_random_interleaving",
                                    "--benchmark_filter",
                                    "--algo",
                                    "--proto",
                                    "--ctas",
                                    "--tune-library",
                                    "--tuning"},
                                   draft)};
  append(spec.groups.front().options, trace_options(draft.source));
  spec.groups.front().options.back().is_rare = true;
  OptionGroup parallel = parallel_options(draft.source.parallel);
  const std::set<std::string> details{"--virtual-stages",      "--uneven-stages",
                                      "--sequence-parallel",   "--distributed-optimizer",
                                      "--overlap-grad-reduce", "--recompute"};
  for (OptionSpec& each : parallel.options) {
    each.is_rare = details.contains(each.long_name());
  }
  spec.groups.insert(spec.groups.begin() + 1, parallel);
  set_help(spec,
           {{"--shard", "How it is spread: zero3, fsdp1, fsdp2 (default), ddp or none"},
            {"--dtype", "The type of parameters and gradients (the model's own, or float16)"},
            {"--op", "The gradients' reduction: sum (default) or avg"},
            {"--strategy", "For a trace: each (default), grouped, flat, bucketed, hybrid, or all"},
            {"--bucket-size", "The cap of bucketed, ddp, zero3 or Megatron; several are ranked"},
            {"--tune", "Search ddp's bucket size or how to fuse a trace, and print the best"},
            {"--overlap", "Also time US microseconds of compute, alone and beside the step"},
            {"--warmup", "Untimed steps after the first (0)"},
            {"--repeat", "Timed steps (6 or more, until the median is known to 2%)"}});
  return spec;
}

void add_matrix_options(Draft& draft, CommandSpec& spec) {
  std::vector<OptionSpec>& options = spec.groups.front().options;
  options.insert(
      options.begin(),
      {repeatable("--matrix", "FILE",
                  "A square table of sizes; a row sends to a column. Repeatable",
                  draft.matrix_files, read_file_name),
       option("--skew", "F",
              "A size is the mean for a peer, and the busiest rank receives F times the mean (1)",
              draft.traffic.skew, read_skew)});
  spec.examples = fmt::format(
      "Examples:\n  mpirun -np 8 {0} --sizes 1MiB --skew 3\n  mpirun -np 8 {0} --matrix tokens.csv "
      "-d bf16",
      draft.program.name());
}

// Scripts give the same options to every collective's program. So all of them accept all the
// options, and each leaves out of its help those that mean nothing to it.
CommandSpec collective_command(Draft& draft, const Collective& collective) {
  draft.placements = {{usual_placement(collective.id)}};
  CommandSpec spec{
      .purpose = fmt::format("Times {} over layouts of tensors, each launched as one batch.",
                             collective.name),
      .examples =
          fmt::format("Examples:\n"
                      "  mpirun -np 8 {0} -b 8 -e 128M -f 2 --benchmark_out=run.json\n"
                      "  mpirun -np 8 {0} --sizes 2457600,960,3@320 -d bf16 --strategy all\n"
                      "  mpirun -np 8 {0} --layout gpt-layer --tune",
                      draft.program.name()),
      .groups = option_table(draft)};
  if (collective.takes_uneven) {
    spec.groups.front().options.front().help += "; 5/4/4 gives each rank its own count";
  }
  if (collective.takes_matrix) {
    add_matrix_options(draft, spec);
  }
  if (collective.exchanges) {
    set_help(spec, {{"--placement", "Whether input and output overlap (out)"}});
  }
  if (!collective.reduces) {
    set_help(spec, {{"--op", ""}});
  }
  if (!collective.rooted) {
    set_help(spec, {{"--root", ""}});
  }
  add_nccl_tests_options(draft, spec);
  return spec;
}

}  // namespace

Request parse_command_line(const Program& program, const std::vector<std::string>& command) {
  Draft draft{{.program = program, .command = command}};
  CommandSpec spec = program.collective ? collective_command(draft, describe(*program.collective))
                     : program.kind == Program::Kind::step  ? step_command(draft)
                     : program.kind == Program::Kind::check ? cluster_check_command(draft)
                                                            : links_command(draft);
  draft.nccl.would_observe =
      program.kind == Program::Kind::step || (program.collective && !draft.compat);
  spec.name = program.name();
  spec.libraries = backend_libraries;
  try {
    draft.given = parse_options(spec, draft.command).given;
  } catch (const Reply& reply) {
    return {.program = program, .command = command, .reply = reply.text};
  }
  complete_request(draft);
  return std::move(static_cast<Request&>(draft));
}

}  // namespace collbench
