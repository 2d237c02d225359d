#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "collbench/base/errors.hpp"
#include "collbench/core/workload/layout.hpp"

namespace collbench {

// The layouts of one file. Every error and warning names the file and a line.
struct LayoutFile {
  // Tells JSON from text and CSV by the content. Throws InputError.
  LayoutFile(const std::string& path, std::string_view text);

  std::vector<LayoutSpec> layouts;
  std::vector<std::string> warnings;  // What was left out or assumed.
};

// A line for each layout, with its name, a tab and its sizes, which LayoutFile reads back.
std::string format_layouts(const std::vector<Layout>& layouts);

}  // namespace collbench
