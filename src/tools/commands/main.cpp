#include <fmt/format.h>

#include <array>
#include <exception>
#include <new>

#include "collbench/base/cli/console.hpp"
#include "collbench/base/cli/option_parser.hpp"
#include "collbench/base/cli/version.hpp"
#include "collbench/base/errors.hpp"
#include "collbench/base/text.hpp"
#include "collbench/tools/commands/commands.hpp"

namespace collbench {
namespace {

struct Subcommand {
  std::string_view name;
  std::string_view summary;
  CommandOutput (*run)(const std::vector<std::string>& command);
};

constexpr auto kSubcommands = std::to_array<Subcommand>(
    {{"layout", "A model's tensors and their shards", layout_command},
     {"ops", "The collectives of a trace, or of a model's training step", ops_command},
     {"import", "Turn a log of nccl-tests or OSU into a result file", import_command},
     {"check", "Give a verdict on a cluster, from its logs or results", check_command},
     {"compare", "Say whether one run is slower than another", compare_command},
     {"predict", "Estimate a layout or a step from sweeps, also on more ranks", predict_command},
     {"plan", "Rank a model's parallel layouts on a cluster, from its sweeps", plan_command},
     {"diagnose", "Say why a job is slow, from its traces", diagnose_command},
     {"tune", "Rank runs that were made under different settings", tune_command},
     {"report", "Write results as one HTML page", report_command}});

CommandOutput run_subcommand(const std::vector<std::string>& command) try {
  const std::string word = command.empty() ? "" : command.front();
  std::string help =
      "Works with models, traces and results. It needs neither MPI nor a GPU.\n\n"
      "Examples:\n"
      "  collbench layout --model llama3-8b --shard fsdp2 --ranks 64\n"
      "  collbench compare before/ after/\n\n"
      "Usage: collbench COMMAND [OPTIONS]\n\nCommands, each with its own --help:\n";
  for (const Subcommand& subcommand : kSubcommands) {
    if (word == subcommand.name) {
      return subcommand.run(command);
    }
    help += fmt::format("  {:<8} {}\n", subcommand.name, subcommand.summary);
  }
  if (word == "--version") {
    return {version_text()};
  }
  if (word == "--help" || word == "-h" || word == "--help-all") {
    return {help + "\nThe benchmarks are programs of their own: see bench_allgather --help.\n"};
  }
  throw InputError("{}; use one of: {}; see collbench --help",
                   word.empty() ? "no command is given" : quote(word) + " is no command",
                   joined(mapped(kSubcommands, &Subcommand::name)));
} catch (const Reply& reply) {
  return {reply.text};
}

}  // namespace

int collbench_main(int argc, const char* const* argv) {
  try {
    const CommandOutput output = run_subcommand({argv + 1, argv + argc});
    std::ranges::for_each(output.notes, print_note);
    std::ranges::for_each(output.warnings, print_warning);
    if (print_output(output.text)) {
      return output.status;
    }
    print_error("could not write to standard output");
  } catch (const InputError& error) {
    print_error(error.what());
    return kExitBadInput;
  } catch (const std::bad_alloc&) {
    print_error("ran out of memory; use a smaller file");
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return kExitFailed;
}

}  // namespace collbench
