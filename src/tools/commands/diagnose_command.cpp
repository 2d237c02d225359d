#include "collbench/sources/options/model_options.hpp"
#include "collbench/sources/options/values.hpp"
#include "collbench/tools/commands/commands.hpp"
#include "collbench/tools/diagnosis/diagnosis.hpp"

namespace collbench {
namespace {

// A shell expands `--against *.log` to several words, which all belong to the option.
std::vector<std::string> with_against_repeated(const std::vector<std::string>& command) {
  std::vector<std::string> words;
  bool is_in_list = false;
  for (const std::string& word : command) {
    if (is_in_list && !word.starts_with('-') && words.back() != "--against") {
      words.emplace_back("--against");
    }
    is_in_list = word == "--against" || (is_in_list && !word.starts_with('-'));
    words.push_back(word);
  }
  return words;
}

}  // namespace

CommandOutput diagnose_command(const std::vector<std::string>& command) {
  TraceSource settings{.wants_activity = true};
  std::vector<std::string> results;
  bool wants_json = false;
  const OptionSpec against{
      "--against", "RESULT...", "Sweeps of this cluster: result files, logs or folders of them",
      [&](const std::string& path) { results.push_back(path); }, OptionSpec::Kind::each};
  const ParsedCommand parsed = parse_options(
      {.name = "collbench diagnose",
       .purpose = "Says where a job's step goes, and which rank the others wait for. Each TRACE is "
                  "one rank's\nprofiler trace or flight recorder, or a folder of them.",
       .examples = "Examples:\n"
                   "  collbench diagnose traces/\n"
                   "  collbench diagnose traces/ --against all_reduce.log all_gather.log",
       .groups = {{"The diagnosis",
                   {against, step_option(settings),
                    choice("--format", "collbench report draws the JSON (table)", wants_json,
                           {{"table", false}, {"json", true}})}}},
       .operands = "TRACE..."},
      with_against_repeated(command));
  if (parsed.operands.empty()) {
    throw InputError("give the traces of a job's ranks, or a folder of them, before --against");
  }
  const std::optional<RunSet> benchmark =
      results.empty() ? std::nullopt : std::make_optional<RunSet>(results);
  const Diagnosis diagnosis =
      diagnose(read_job(parsed.operands, settings), benchmark ? &*benchmark : nullptr);
  return {wants_json ? diagnosis_json(diagnosis) : diagnosis_text(diagnosis), diagnosis.notes,
          diagnosis.warnings};
}

}  // namespace collbench
