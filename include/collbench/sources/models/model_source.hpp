#pragma once

#include <string>
#include <vector>

#include "collbench/sources/models/model.hpp"

namespace collbench {

// Loads a preset, a file or a folder. A file's content decides its format. Errors name the file.
Model load_model(const std::string& source);

// The source itself, and the configs, indexes and safetensors files in its folder.
std::vector<std::string> files_of_model(const std::string& source);

}  // namespace collbench
