// Options that several of the subcommands share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collbench/base/cli/option_parser.hpp"
#include "collbench/tools/analysis/compare.hpp"

namespace collbench {

std::vector<OptionSpec> compare_options(CompareSettings& settings);
OptionSpec collective_option(std::string help, std::optional<CollectiveId>& collective);
OptionSpec job_option(std::string name, std::string help, std::optional<int>& count);
OptionSpec output_option(std::string names, std::string help, std::string& path);

// Throws InputError if the path cannot be written or is one of the inputs, and std::system_error if
// writing then fails.
void save_output(const std::string& path, const std::string& content,
                 const std::vector<std::string>& inputs);

}  // namespace collbench
