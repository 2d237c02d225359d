#pragma once

#include <string>
#include <vector>

#include "collbench/models/model.hpp"

namespace collbench {

// A preset, a file or a folder; a file is told by its content. Throws InputError naming the file.
Model load_model(const std::string& source);

// The source, and those in it or beside it that can be part of the model.
std::vector<std::string> files_of_model(const std::string& source);

}  // namespace collbench
