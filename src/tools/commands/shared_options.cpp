#include "collbench/tools/commands/shared_options.hpp"

#include <fmt/format.h>

#include <string_view>
#include <system_error>
#include <utility>

#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/results/output_file.hpp"
#include "collbench/sources/options/values.hpp"

namespace collbench {
namespace {

double read_percent(std::string_view written) {
  constexpr double kLargest = 1000;
  const std::string_view text = trim(written);
  const bool has_sign = text.ends_with('%');
  const auto percent = parse_decimal(text.substr(0, text.size() - (has_sign ? 1 : 0)));
  if (!percent || *percent > kLargest) {
    throw InputError(fmt::format("{} is no percentage from 0 to {}; write one like 5 or 2.5%",
                                 quote(written), kLargest));
  }
  if (*percent > 0 && *percent < 1 && !has_sign) {
    throw InputError(fmt::format("{0} could be a fraction or a percentage; write {1:g}% or {0}%",
                                 text, 100 * *percent));
  }
  return *percent / 100;
}

CollectiveId read_collective(std::string_view text) {
  // Also takes the spellings of nccl-tests and PyTorch, such as all_reduce_perf and all_reduce.
  std::string name = lower_case(text);
  for (const char* mark : {"_perf", "_", "-"}) {
    replace_all(name, mark, "");
  }
  Choices<CollectiveId> choices;
  for (const Collective& collective : collectives()) {
    if (name == collective.name) {
      return collective.id;
    }
    choices.emplace_back(collective.name, collective.id);
  }
  return choose(text, choices);
}

}  // namespace

std::vector<OptionSpec> compare_options(CompareSettings& settings) {
  return {{"--threshold", "PERCENT", "The smallest change that matters (5)",
           [&](const std::string& text) { settings.threshold = read_percent(text); }},
          {"--launch-noise", "PERCENT",
           "The standard deviation between launches, for a side with too few to show it",
           [&](const std::string& text) { settings.launch_noise = read_percent(text); }}};
}

OptionSpec collective_option(std::string help, std::optional<CollectiveId>& collective) {
  return {"--collective", "NAME", std::move(help),
          [&](const std::string& text) { collective = read_collective(text); }};
}

OptionSpec job_option(std::string name, std::string help, std::optional<int>& count) {
  return {std::move(name), "N", std::move(help), [&](const std::string& text) {
            count = static_cast<int>(read_count(text, 1, kMaxRanks));
          }};
}

OptionSpec output_option(std::string names, std::string help, std::string& path) {
  return {std::move(names), "FILE", std::move(help),
          [&](const std::string& text) { path = read_file_name(text); }};
}

void save_output(const std::string& path, const std::string& content,
                 const std::vector<std::string>& inputs) {
  require_not_an_input(path, inputs);
  const OutputFile file(path, "give a file in a folder that you can write to");
  try {
    file.write(content);
  } catch (const std::system_error& error) {
    throw std::system_error(error.code(), fmt::format("cannot write {}", quote(path)));
  }
}

}  // namespace collbench
