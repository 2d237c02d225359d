#include <fmt/format.h>

#include "collbench/base/cli/option_parser.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

constexpr std::size_t kHelpWidth = 100;
constexpr std::size_t kHelpColumn = 30;

// The first line starts with `start`, which also gives the indent of the others.
std::string wrapped(std::string start, std::string_view words) {
  const std::size_t indent = start.size();
  std::string text = std::move(start);
  std::size_t column = indent;
  for (const std::string_view word : split(words, ' ')) {
    if (column > indent) {
      const bool fits = column + 1 + word.size() <= kHelpWidth;
      text += fits ? " " : fmt::format("\n{:{}}", "", indent);
      column = fits ? column + 1 : indent;
    }
    text += word;
    column += word.size();
  }
  return text + '\n';
}

std::string option_help(const OptionSpec& option, bool with_aliases) {
  const std::size_t first_alias = option.names.find(',', option.names.find("--"));
  std::string names = with_aliases ? option.names : option.names.substr(0, first_alias);
  replace_all(names, "!", "");
  replace_all(names, ",", ", ");
  const std::string usage =
      fmt::format("  {}{}{}", names, option.value.empty() ? "" : " ", option.value);
  if (usage.size() + 2 > kHelpColumn) {
    return fmt::format("{}\n{}", usage, wrapped(std::string(kHelpColumn, ' '), option.help));
  }
  return wrapped(fmt::format("{:<{}}", usage, kHelpColumn), option.help);
}

std::string options_help(const CommandSpec& spec, bool all) {
  std::string text;
  for (const OptionGroup& group : spec.groups) {
    std::string lines;
    for (const OptionSpec& option : group.options) {
      lines += option.help.empty() || (option.is_rare && !all) ? "" : option_help(option, all);
    }
    text += lines.empty() ? "" : fmt::format("\n{}:\n{}", group.title, lines);
  }
  return text;
}

}  // namespace

std::string help_text(const CommandSpec& spec, bool all) {
  const std::string options = options_help(spec, all);
  return fmt::format(
      "{}\n{}\n\nUsage: {} [OPTIONS]{}{}\n{}\n{}--version prints the build and its libraries.\n",
      wrapped("", spec.purpose), spec.examples, spec.name, spec.operands.empty() ? "" : " ",
      spec.operands, options,
      options == options_help(spec, true) ? "" : "--help-all lists every option. ");
}

}  // namespace collbench
