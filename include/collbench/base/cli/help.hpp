#pragma once

#include <string>

#include "collbench/base/cli/option_parser.hpp"

namespace collbench {

// Not CLI11's, whose newer releases reflow the examples.
std::string help_text(const CommandSpec& spec);

}  // namespace collbench
