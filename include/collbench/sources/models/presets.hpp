#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "collbench/sources/models/model.hpp"

namespace collbench {

// The name may be in any letter case.
std::optional<Model> preset_model(std::string_view name);

// The names as a list for a message.
std::string preset_model_names();

}  // namespace collbench
