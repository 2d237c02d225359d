#pragma once

#include <string>
#include <vector>

#include "collbench/sources/models/model.hpp"

namespace collbench {

// A preset, a file or a folder; a file is told by its content. Throws InputError naming the file.
Model load_model(const std::string& source);

// The source itself, and the configs, indexes and safetensors files in its folder.
std::vector<std::string> files_of_model(const std::string& source);

}  // namespace collbench
