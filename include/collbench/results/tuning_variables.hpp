// The environment variables that a result file records.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace collbench {

const std::vector<std::string>& tuning_variables();
bool is_tuning_variable(std::string_view name);

}  // namespace collbench
