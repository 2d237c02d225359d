#include "collbench/results/columns.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace collbench {

std::string in_columns(std::span<const Cells> rows, std::size_t text_columns,
                       std::string_view margin) {
  std::vector<std::size_t> widths;
  for (const Cells& cells : rows) {
    widths.resize(std::max(widths.size(), cells.size()));
    for (std::size_t column = 0; column < cells.size(); ++column) {
      widths[column] = std::max(widths[column], cells[column].size());
    }
  }
  std::string text;
  for (const Cells& cells : rows) {
    text += margin;
    for (std::size_t column = 0; column < cells.size(); ++column) {
      text += column == 0 ? "" : "  ";
      const bool is_text = column < text_columns || column >= rows.front().size();
      text += is_text ? fmt::format("{:<{}}", cells[column], widths[column])
                      : fmt::format("{:>{}}", cells[column], widths[column]);
    }
    text.erase(text.find_last_not_of(' ') + 1).append("\n");
  }
  return text;
}

}  // namespace collbench
