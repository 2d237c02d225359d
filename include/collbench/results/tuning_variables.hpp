// The environment variables that a result file records.
#pragma once

#include <span>
#include <string_view>

namespace collbench {

std::span<const char* const> tuning_variables();
bool is_tuning_variable(std::string_view name);

}  // namespace collbench
