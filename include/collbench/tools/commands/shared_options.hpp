// What several of the subcommands take, and how they save their output.
#pragma once

#include <string>
#include <vector>

#include "collbench/base/cli/option_parser.hpp"
#include "collbench/tools/analysis/compare.hpp"
#include "collbench/tools/analysis/predictor.hpp"

namespace collbench {

std::vector<OptionSpec> compare_options(CompareSettings& settings);
CollectiveId read_collective(std::string_view text);

// The header of a result file that this subcommand has predicted.
RunInfo predicted_info(const Predictor& predictor, const std::vector<std::string>& command);

// Throws InputError if the path cannot be written or is one of the inputs, and std::system_error if
// writing then fails.
void save_output(const std::string& path, const std::string& content,
                 const std::vector<std::string>& inputs);

}  // namespace collbench
