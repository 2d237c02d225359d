#include "collbench/tools/commands/shared_options.hpp"

#include <fmt/format.h>

#include <string_view>
#include <system_error>

#include "collbench/base/errors.hpp"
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
    throw InputError("{} is no percentage from 0 to {}; write one like 5 or 2.5%", quote(written),
                     kLargest);
  }
  if (*percent > 0 && *percent < 1 && !has_sign) {
    throw InputError("{0} could be a fraction or a percentage; write {1:g}% or {0}%", text,
                     100 * *percent);
  }
  return *percent / 100;
}

}  // namespace

std::vector<OptionSpec> compare_options(CompareSettings& settings) {
  return {option("--threshold", "PERCENT", "The smallest change that matters (5)",
                 settings.threshold, read_percent),
          option("--launch-noise", "PERCENT",
                 "The standard deviation between launches, for a side with too few to show it",
                 settings.launch_noise, read_percent)};
}

CollectiveId read_collective(std::string_view text) {
  // Also takes the spellings of nccl-tests and PyTorch, such as all_reduce_perf and all_reduce.
  std::string name = lower_case(text);
  for (const char* mark : {"_perf", "_", "-"}) {
    replace_all(name, mark, "");
  }
  const bool is_known = std::ranges::count(collectives(), name, &Collective::name) > 0;
  return choose(is_known ? name : text, choices_of(collectives(), &Collective::name)).id;
}

RunInfo predicted_info(const Predictor& predictor, const std::vector<std::string>& command) {
  return {.version = version(),
          .backend = std::string(kPredictedBackend),
          .backend_reason = "predicted from sweeps, and not measured",
          .timing = fmt::format("predicted from {} times", name_of(predictor.pacing().method)),
          .context = {{"command_line", "collbench " + shell_join(command)}}};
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
