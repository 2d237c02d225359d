#include "collbench/base/cli/option_parser.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>
#include <span>

#include "collbench/base/errors.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

using Kind = OptionSpec::Kind;

// Only Google Benchmark's options have a variable; for the others this is empty.
std::string environment_name(const std::string& option) {
  std::string name = option.starts_with("--benchmark_") ? option.substr(2) : "";
  for (char& letter : name) {
    letter = letter == '_' ? letter : static_cast<char>(letter - 'a' + 'A');
  }
  return name;
}

// CLI11 wants the arguments in reverse order, and would take the argument after `--option=` as its
// value.
std::vector<std::string> arguments_for_cli11(const std::vector<std::string>& command) {
  std::vector<std::string> arguments;
  for (const std::string& argument : std::span(command).subspan(1)) {
    if (argument.starts_with("--") && argument.find('=') == argument.size() - 1) {
      arguments.insert(arguments.end(), {argument.substr(0, argument.size() - 1), ""});
    } else {
      arguments.push_back(argument);
    }
  }
  std::reverse(arguments.begin(), arguments.end());
  return arguments;
}

// CLI11 finds the options. Their values are taken as text and read by our own readers, because its
// conversions accept forms such as 0x10 and 010.
void add_option(CLI::App& app, const OptionSpec& spec, bool last_wins,
                std::set<std::string>& given) {
  const std::string name = spec.long_name();
  const auto read = [&given, &spec, name](const std::string& text) {
    try {
      given.insert(name);
      spec.read(text);
    } catch (const InputError& error) {
      const std::string flag =
          spec.names.starts_with("--") ? name : fmt::format("{:.2}, {}", spec.names, name);
      throw InputError("{}: {}", is_from_environment(name, text) ? environment_name(name) : flag,
                       error.what());
    }
  };
  if (spec.kind == Kind::flag) {
    const auto read_flag = [read](std::int64_t wanted) { read(wanted > 0 ? "1" : "0"); };
    app.add_flag_function(spec.names, read_flag)->envname(environment_name(name));
    return;
  }
  const auto read_all = [read](const CLI::results_t& values) {
    read(joined(values, ","));
    return true;
  };
  CLI::Option* const option = app.add_option(spec.names, read_all, "");
  if (spec.kind == Kind::each) {
    option->trigger_on_parse();
  } else if (spec.kind == Kind::optional) {
    option->type_size(0, 1);
  } else if (last_wins && !name.starts_with("--benchmark_")) {
    option->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  } else if (spec.kind == Kind::list) {
    option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }
  option->envname(environment_name(name))->type_name(spec.value);
}

void add_operands(CLI::App& app, std::vector<std::string>& operands) {
  const auto keep = [&operands](const CLI::results_t& values) {
    operands = values;
    return true;
  };
  app.add_option("operands", keep)->expected(1, -1)->allow_extra_args();
}

}  // namespace

ParsedCommand parse_options(const CommandSpec& spec, const std::vector<std::string>& command) {
  ParsedCommand parsed;
  CLI::App app;
  app.allow_extras();  // Refused below, because CLI11's message lists them backwards.
  app.set_version_flag("--version", "");
  app.set_help_all_flag("--help-all");
  if (!spec.operands.empty()) {
    add_operands(app, parsed.operands);
  }
  for (const OptionGroup& group : spec.groups) {
    for (const OptionSpec& option : group.options) {
      add_option(app, option, spec.last_wins, parsed.given);
    }
  }
  try {
    std::vector<std::string> arguments = arguments_for_cli11(command);
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    throw Reply{help_text(spec, false)};
  } catch (const CLI::CallForAllHelp&) {
    throw Reply{help_text(spec, true)};
  } catch (const CLI::CallForVersion&) {
    throw Reply{version_text(spec.libraries ? spec.libraries() : std::vector<VersionLine>{})};
  } catch (const CLI::ParseError& error) {
    throw InputError("{}; see {} --help", error.what(), spec.name);
  }
  if (const auto extras = app.remaining(); !extras.empty()) {
    throw InputError("not expected: {}; see {} --help", quote(shell_join(extras)), spec.name);
  }
  return parsed;
}

bool is_from_environment(const std::string& option, const std::string& value) {
  const char* const set = std::getenv(environment_name(option).c_str());
  return set != nullptr && value == set;
}

}  // namespace collbench
