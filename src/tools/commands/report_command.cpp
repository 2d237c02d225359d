
#include "collbench/base/cli/version.hpp"
#include "collbench/base/text.hpp"
#include "collbench/sources/options/values.hpp"
#include "collbench/tools/commands/commands.hpp"
#include "collbench/tools/commands/shared_options.hpp"
#include "collbench/tools/report/page.hpp"

namespace collbench {

CommandOutput report_command(const std::vector<std::string>& command) {
  ReportSettings settings{.version = version()};
  std::string baseline;
  std::string target;
  OptionGroup regressions{"Regressions", compare_options(settings.compare)};
  regressions.options.push_back(
      option("--baseline", "RESULT", "Compare each run with this one (of just two runs, the first)",
             baseline));
  const ParsedCommand parsed = parse_options(
      {.name = "collbench report",
       .purpose = "Writes one HTML page that needs no network. Each RESULT is a run: a result file "
                  "or a log of nccl-tests, or a folder with one for each launch.",
       .examples = "Examples:\n"
                   "  collbench report run.json -o run.html\n"
                   "  collbench report before/ after/ -o change.html",
       .groups = {{"Output",
                   {option("-o,--output", "FILE", "The page to write", target, read_file_name),
                    option("--title", "TEXT", "Its heading", settings.title)}},
                  regressions},
       .operands = "RESULT..."},
      command);
  if (parsed.operands.empty() || target.empty()) {
    throw InputError("give {}, as in: collbench report run.json -o run.html",
                     parsed.operands.empty() ? "a result file" : "-o FILE");
  }
  // If the name after -o was forgotten, a result file has taken its place and would be overwritten.
  if (lower_case(target).ends_with(".json")) {
    throw InputError("{} is named like a result file; give -o a name that ends in .html",
                     quote(target));
  }
  std::vector<std::string> paths = parsed.operands;
  if (parsed.given.contains("--baseline")) {
    std::erase(paths, baseline);
    paths.insert(paths.begin(), baseline);
    settings.has_baseline = true;
  }
  std::vector<RunSet> sets;
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    append(files, sets.emplace_back(path).files());
  }
  save_output(target, report_page(sets, settings), files);
  return {};
}

}  // namespace collbench
