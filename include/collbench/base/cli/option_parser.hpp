// Options as plain data, so that CLI11 is compiled only once.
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
  std::string value;
  std::string help;
  std::function<void(const std::string&)> read;
  Kind kind = Kind::value;

  std::string long_name() const {
    const std::size_t start = names.find("--");
    return names.substr(start, names.find(',', start) - start);
  }
};

// With no title, it is left out of the help.
struct OptionGroup {
  std::string title;
  std::vector<OptionSpec> options;
};

struct CommandSpec {
  std::string name;
  std::string purpose;
  std::string examples;
  std::vector<OptionGroup> groups;
  bool last_wins = false;  // Where an option is given twice.
  std::string operands;    // Such as "OLD NEW". Empty if it takes only options.
  std::function<std::vector<VersionLine>()> libraries;  // What --version adds, if anything.
};

struct ParsedCommand {
  std::set<std::string> given;  // By their first long names.
  std::vector<std::string> operands;
  std::string reply;  // To --help or --version: print this and do nothing else.
};

// Calls the readers. `command` starts with the program. Throws InputError.
ParsedCommand parse_options(const CommandSpec& spec, const std::vector<std::string>& command);

// Google Benchmark reads `--benchmark_out` from BENCHMARK_OUT too.
bool is_from_environment(const std::string& option, const std::string& value);

}  // namespace collbench
