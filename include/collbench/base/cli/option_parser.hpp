// Options as plain data, so that CLI11, which is slow to compile, is included in only one file.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "collbench/base/cli/version.hpp"

namespace collbench {

struct OptionSpec {
  enum class Kind : std::uint8_t {
    value,
    optional,  // Read as "" if it has no value.
    list,      // Giving it again adds to a comma list.
    each,      // Read as it comes, each time that it is given.
    flag,      // Read as "1" or "0".
  };

  std::string names;  // Such as "-n,--repeat,--iters". The first long one is used in messages.
  std::string value;  // What the help shows in place of the value, such as "FILE".
  std::string help;   // An option without help is accepted, but never listed.
  std::function<void(const std::string&)> read;
  Kind kind = Kind::value;
  bool is_rare = false;  // Listed by --help-all, and not by --help.

  std::string long_name() const {
    const std::size_t start = names.find("--");
    return names.substr(start, names.find(',', start) - start);
  }
};

struct OptionGroup {
  std::string title;
  std::vector<OptionSpec> options;
};

struct CommandSpec {
  std::string name;
  std::string purpose;
  std::string examples;
  std::vector<OptionGroup> groups;
  bool last_wins = false;  // An option may be given twice, and then its last value counts.
  std::string operands;    // Such as "OLD NEW". Empty if it takes only options.
  std::function<std::vector<VersionLine>()> libraries;  // What --version adds, if anything.
};

struct ParsedCommand {
  std::set<std::string> given;  // The options that were given, by their first long names.
  std::vector<std::string> operands;
};

// Thrown for --help and --version. The program prints the text and does nothing else.
struct Reply {
  std::string text;
};

// The text of --help, or of --help-all. CLI11's own is not used, because its newer releases reflow
// the examples.
std::string help_text(const CommandSpec& spec, bool all);

// Calls each given option's reader. `command` starts with the program. Throws InputError or Reply.
ParsedCommand parse_options(const CommandSpec& spec, const std::vector<std::string>& command);

// As in Google Benchmark, an option such as `--benchmark_out` may also come from BENCHMARK_OUT.
bool is_from_environment(const std::string& option, const std::string& value);

}  // namespace collbench
