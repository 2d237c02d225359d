#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace collbench {

using Cells = std::vector<std::string>;

// A line for each row, after the margin. The first `text_columns` are aligned left, and so is a
// remark beyond the first row's headings. The rest are aligned right.
std::string in_columns(std::span<const Cells> rows, std::size_t text_columns,
                       std::string_view margin = "");

}  // namespace collbench
