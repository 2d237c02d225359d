#pragma once

#include <string>

#include "collbench/models/model.hpp"

namespace collbench {

// A preset, a file or a folder; a file is told by its content. Throws InputError naming the file.
Model load_model(const std::string& source);

}  // namespace collbench
