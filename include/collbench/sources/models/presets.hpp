#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "collbench/sources/models/model.hpp"

namespace collbench {

// By its name in any letter case.
std::optional<Model> preset_model(std::string_view name);

// With commas between them.
std::string preset_model_names();

}  // namespace collbench
