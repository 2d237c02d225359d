#include "collbench/base/cli/help.hpp"

#include <fmt/format.h>

#include "collbench/base/text.hpp"

namespace collbench {
namespace {

constexpr std::size_t kHelpWidth = 100;
constexpr std::size_t kHelpColumn = 36;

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

std::string option_help(const OptionSpec& option) {
  std::string names = option.names;
  replace_all(names, "!", "");
  replace_all(names, ",", ", ");
  const std::string usage =
      fmt::format("  {}{}{}", names, option.value.empty() ? "" : " ", option.value);
  if (usage.size() + 2 > kHelpColumn) {
    return fmt::format("{}\n{}", usage, wrapped(std::string(kHelpColumn, ' '), option.help));
  }
  return wrapped(fmt::format("{:<{}}", usage, kHelpColumn), option.help);
}

}  // namespace

std::string help_text(const CommandSpec& spec) {
  std::string text = fmt::format("{}\nUsage: {} [OPTIONS]{}{}\n\n", wrapped("", spec.purpose),
                                 spec.name, spec.operands.empty() ? "" : " ", spec.operands);
  text += option_help({"-h,--help", "", "Print this, and exit"});
  text += option_help({"--version", "", "Print the build and its libraries, and exit"});
  for (const OptionGroup& group : spec.groups) {
    if (!group.title.empty() && !group.options.empty()) {
      text += fmt::format("\n{}:\n", group.title);
      for (const OptionSpec& option : group.options) {
        text += option_help(option);
      }
    }
  }
  return fmt::format("{}\n{}\n", text, spec.examples);
}

}  // namespace collbench
