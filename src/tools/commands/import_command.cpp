#include <limits>

#include "collbench/base/cli/version.hpp"
#include "collbench/base/text.hpp"
#include "collbench/results/result_json.hpp"
#include "collbench/sources/files/file_kinds.hpp"
#include "collbench/sources/files/input_stream.hpp"
#include "collbench/sources/logs/import.hpp"
#include "collbench/sources/logs/log_file.hpp"
#include "collbench/sources/options/values.hpp"
#include "collbench/tools/analysis/input_files.hpp"
#include "collbench/tools/commands/commands.hpp"
#include "collbench/tools/commands/shared_options.hpp"

namespace collbench {
namespace {

// A script that imports a folder of old logs may meet results among them.
CommandOutput pass_result_on(InputStream& stream) {
  const std::string text = stream.read_all(std::numeric_limits<std::uint64_t>::max());
  if (text.find("\"collbench\"") == std::string::npos) {
    throw InputError(
        "it is JSON, but not that of nccl-tests' -J; give that file, or the text output of "
        "nccl-tests or OSU");
  }
  parse_result(text);
  return {text, {"this is a result file already, so it is passed on as it is"}};
}

CommandOutput import_file(const std::string& path, const ImportHints& hints) {
  InputStream stream(path, {});
  if (is_result_file(path, stream.start())) {
    return pass_result_on(stream);
  }
  Run run = import_log(read_log(stream), hints, path);
  run.info.version = version();
  CommandOutput output{result_text(run), run.info.notes,
                       mapped(run.info.timing_warnings, &Warning::message)};
  if (!run.ended_by.empty()) {
    output.warnings.push_back(run.ended_by);
  }
  return output;
}

}  // namespace

CommandOutput import_command(const std::vector<std::string>& command) {
  ImportHints hints;
  std::string target;
  const OptionGroup hint_options{
      "What the log does not say",
      {option("--collective", "NAME", "Which collective ran; in a log of several, the one to take",
              hints.collective, read_collective),
       count<int>("--ranks", "How many ranks ran", hints.ranks, 1, kMaxRanks),
       count<int>("--nodes", "On how many nodes, which predict needs", hints.nodes, 1, kMaxRanks)}};
  const ParsedCommand parsed = parse_options(
      {.name = "collbench import",
       .purpose =
           "Turns the output of nccl-tests (text or -J JSON) or of an OSU collective test into a "
           "result file.",
       .examples = "Examples:\n"
                   "  collbench import slurm-4711.out > allreduce.json\n"
                   "  collbench import osu_allgather.log --ranks 64 --nodes 16 -o allgather.json",
       .groups = {hint_options,
                  {"Output",
                   {option("-o,--output", "FILE", "Write here, and not to standard output", target,
                           read_file_name)}}},
       .operands = "LOG"},
      command);
  if (parsed.operands.size() != 1) {
    throw InputError("import takes one log, and got {}; import each into a file of its own",
                     parsed.operands.size());
  }
  const std::string path = parsed.operands.front() == "-" ? "/dev/stdin" : parsed.operands.front();
  CommandOutput output = naming_file(path, [&] { return import_file(path, hints); });
  if (!target.empty()) {
    save_output(target, std::exchange(output.text, {}), {path});
  }
  return output;
}

}  // namespace collbench
