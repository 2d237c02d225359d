#include <fmt/format.h>

#include "collbench/app/backend_choice.hpp"
#include "collbench/app/link_options.hpp"
#include "collbench/app/nccl_tests_options.hpp"
#include "collbench/app/option_table.hpp"
#include "collbench/app/step_options.hpp"

namespace collbench {
namespace {

CommandSpec links_command(ParsedOptions& parsed) {
  use_link_defaults(parsed.options);
  return {.purpose =
              "Times every pair of hosts in each direction, and names what is slow. On one host, "
              "every pair of ranks.",
          .examples =
              "Examples:\n"
              "  mpirun -hosts a,b,c,d -np 4 bench_links --benchmark_out=links.json\n"
              "  mpirun -np 8 bench_links --sizes 256MiB",
          .groups = link_option_table(parsed)};
}

CommandSpec step_command(ParsedOptions& parsed) {
  use_step_defaults(parsed.options);
  return {.purpose = "Times the communication of a whole training step, from a model or a trace.",
          .examples =
              "Examples:\n"
              "  mpirun -np 8 bench_step --model llama3-8b --shard fsdp2 -d bf16 --overlap\n"
              "  mpirun -np 8 bench_step --model resnet50 --shard ddp --overlap 90000 --tune\n"
              "  mpirun -np 2 bench_step --trace rank0.pt.trace.json.gz",
          .groups = step_option_table(parsed)};
}

std::string examples_of(const Program& program) {
  return fmt::format(
      "Sizes: 4096 or 4K elements; 8MiB in bytes; 2560x7680 for a shape; "
      "256@320 for 256 tensors of 320;\n"
      "5/4/4 for a count on each rank (allgather, reducescatter).\n\n"
      "Examples:\n"
      "  mpirun -np 2 {0} --sizes 2457600,960,3@320 --benchmark_out=run.json\n"
      "  mpirun -np 8 {0} --layout gpt-layer --strategy all -d bf16\n"
      "  mpirun -np 8 {0} --layout gpt-layer --tune\n"
      "  mpirun -np 8 {0} --model path/to/config.json --shard zero3 --overlap\n"
      "  {0} --compat nccl-tests -b 8 -e 128M -f 2 -g 8",
      program.name());
}

CommandSpec collective_command(ParsedOptions& parsed, const Program& program, bool compat) {
  if (compat) {
    use_nccl_tests_defaults(parsed.options);
  }
  CommandSpec spec{
      .purpose = fmt::format("Times {} over layouts of tensors, each launched as one batch.",
                             describe(program.collective).name),
      .examples = examples_of(program),
      .groups = option_table(parsed),
      // As with the getopt of nccl-tests, whose scripts put overrides after their defaults.
      .last_wins = compat};
  spec.groups.push_back(nccl_tests_flags(parsed));
  return spec;
}

}  // namespace

Options parse_command_line(const Program& program, const std::vector<std::string>& command) {
  ParsedOptions parsed{{.collective = program.collective}};
  CommandSpec spec = program.kind == Program::Kind::links ? links_command(parsed)
                     : program.kind == Program::Kind::step
                         ? step_command(parsed)
                         : collective_command(parsed, program, asks_for_compat(command));
  spec.name = program.name();
  spec.libraries = backend_libraries;
  ParsedCommand found = parse_options(spec, command);
  if (!found.reply.empty()) {
    return {.reply = found.reply};
  }
  parsed.given = std::move(found.given);
  settle(parsed, program);
  return parsed.options;
}

}  // namespace collbench
