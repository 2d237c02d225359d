#include <fmt/format.h>

#include "collbench/sources/options/values.hpp"
#include "collbench/tools/analysis/compare_output.hpp"
#include "collbench/tools/commands/commands.hpp"
#include "collbench/tools/commands/shared_options.hpp"

namespace collbench {
namespace {

enum class ChangeFormat : std::uint8_t { table, markdown, json };

// Verdicts and statuses that are no regression, but that a strict gate does not let through.
std::vector<std::string_view> read_unwanted(std::string_view list) {
  const auto choices = choices_of(
      std::array{name_of(Verdict::unclear), name_of(Apart::missing), name_of(Apart::skipped),
                 name_of(Apart::failed), name_of(Apart::incomparable)},
      std::identity());
  return mapped(split(list, ','), [&](std::string_view name) { return choose(name, choices); });
}

void fail_on(std::string_view name, const RunChanges& changes, CommandOutput& output) {
  const auto is_named = [&](const CaseApart& each) { return name_of(each.kind) == name; };
  const std::size_t count = name == name_of(Verdict::unclear)
                                ? changes.count(Verdict::unclear)
                                : count_where(changes.apart, is_named);
  if (count > 0) {
    output.status = kExitFailed;
    output.warnings.push_back(
        fmt::format("--fail-on {} fails the gate for {}", name, count_of(count, "case")));
  }
}

// A gate that compared nothing must not pass.
void require_common_case(const RunChanges& changes, const RunSet& old_set, const RunSet& new_set) {
  if (!changes.cases.empty() || changes.regressions() > 0) {
    return;
  }
  const auto example = [](const RunSet& set) {
    return set.cases().empty() ? "no case" : quote(set.cases().front().any().name);
  };
  const auto shared = std::ranges::find_if(changes.apart, &CaseApart::is_shared);
  throw InputError(
      "no case was measured alike on both sides: {}; run the same command for both",
      shared == changes.apart.end()
          ? fmt::format("OLD has {}, and NEW has {}", example(old_set), example(new_set))
          : fmt::format("{} is {} ({})", quote(shared->name), name_of(shared->kind),
                        shared->reason));
}

}  // namespace

CommandOutput compare_command(const std::vector<std::string>& command) {
  CompareSettings settings;
  ChangeFormat format = ChangeFormat::table;
  std::vector<std::string_view> unwanted;
  using enum ChangeFormat;
  const OptionGroup output_options{
      "Output",
      {choice("--format,--benchmark_format", "For standard output (table)", format,
              {{"table", table},
               {"console", table},
               {"markdown", markdown},
               {"md", markdown},
               {"json", json}}),
       option("--fail-on", "A,B,...",
              "Also exit with 1 for these: unclear, missing, skipped, failed, incomparable",
              unwanted, read_unwanted)}};
  const ParsedCommand parsed = parse_options(
      {.name = "collbench compare",
       .purpose = "Says for each case whether NEW is slower than OLD. Each is a result file or a "
                  "log of nccl-tests, or better a folder with one for each launch. The exit status "
                  "is 1 for a regression.",
       .examples = "Examples:\n"
                   "  collbench compare before/ after/\n"
                   "  collbench compare old.json new.json --threshold 10 --format markdown",
       .groups = {{"Verdicts", compare_options(settings)}, output_options},
       .operands = "OLD NEW"},
      command);
  if (parsed.operands.size() != 2) {
    throw InputError(
        "compare takes two paths, OLD and NEW, and got {}; put a side's launches in one folder",
        parsed.operands.size());
  }
  const RunSet old_set(parsed.operands[0]);
  const RunSet new_set(parsed.operands[1]);
  const RunChanges changes = compare_runs(old_set, new_set, settings);
  require_common_case(changes, old_set, new_set);
  CommandOutput output{.warnings = old_set.warnings_with_paths(),
                       .status = changes.regressions() > 0 ? kExitFailed : kExitOk};
  append(output.warnings, new_set.warnings_with_paths());
  for (const std::string_view name : unwanted) {
    fail_on(name, changes, output);
  }
  output.text = format == table      ? changes_as_table(changes)
                : format == markdown ? changes_as_markdown(changes, output.warnings)
                                     : changes_as_json(changes, output.warnings);
  return output;
}

}  // namespace collbench
