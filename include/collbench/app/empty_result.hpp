#pragma once

#include <string>
#include <vector>

#include "collbench/app/options.hpp"

namespace collbench {

// For a job that is ended before it measures: an older result file would pass for this run's.
void write_empty_result(const Options& options, const std::vector<std::string>& command,
                        const Ending& ending);

}  // namespace collbench
