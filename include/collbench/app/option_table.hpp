#pragma once

// The options as plain data, so that CLI11 is compiled only once.

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "collbench/app/options.hpp"

namespace collbench {

struct OptionSpec {
  enum class Kind : std::uint8_t {
    value,
    list,  // Giving it again adds to a comma list.
    each,  // Read as it comes, each time that it is given.
    flag,  // Read as "1" or "0".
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

// What the readers fill in.
struct ParsedOptions {
  Options options;
  std::set<std::string> given;  // By their first long names.
  std::uint64_t gpus_per_process = 1;
};

std::vector<OptionGroup> option_table(ParsedOptions& parsed);

// Applies the defaults that depend on other options, and refuses those that contradict each other.
void settle(ParsedOptions& parsed, const Program& program);

// Google Benchmark reads `--benchmark_out` from BENCHMARK_OUT too. Empty for an option of our own.
std::string environment_name(const std::string& option);
bool is_from_environment(const std::string& option, const std::string& value);

}  // namespace collbench
