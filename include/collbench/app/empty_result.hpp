#pragma once

// The result file of a run that measures nothing.

#include <string>

#include "collbench/app/options/request.hpp"

namespace collbench {

void say_that_older_file_stays(const std::string& path);

// For a job that ends before it has a report. Writes a file that says why, unless there is an older
// one.
void write_empty_result(const Request& request, const Ending& ending);

}  // namespace collbench
