#pragma once

// The benchmarks' options.

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "collbench/app/options.hpp"
#include "collbench/base/cli/option_parser.hpp"

namespace collbench {

// What the readers fill in.
struct ParsedOptions {
  Options options;
  std::set<std::string> given;  // By their first long names.
};

std::vector<OptionGroup> option_table(ParsedOptions& parsed);

// The options that every program has, and these, each with its own help unless that is empty.
std::vector<OptionGroup> some_options(ParsedOptions& parsed,
                                      std::map<std::string, std::string> kept);

// Applies the defaults that depend on other options, and refuses those that contradict each other.
void settle(ParsedOptions& parsed, const Program& program);

}  // namespace collbench
