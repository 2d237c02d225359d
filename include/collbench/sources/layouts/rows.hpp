// Splits text into rows and cells.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace collbench {

struct TextRow {
  std::size_t line = 0;
  std::string text;                // Without a comment at its end.
  std::vector<std::string> cells;  // Trimmed and unquoted, up to the last that is not empty.
  bool is_comment = false;         // The line starts with `#`, which `text` and `cells` leave out.

  std::string_view cell(std::size_t column) const {
    return column < cells.size() ? cells[column] : std::string_view();
  }
};

// The rows that hold anything, split at the tab, `;`, `|` or `,` that the most rows have, or at
// blanks if the text is a table that is aligned with them.
std::vector<TextRow> split_rows(std::string_view text);

// Splits sizes at any of those separators, and at blanks that are not within a size like `8 MiB`.
std::vector<std::string> split_list(std::string_view text);

}  // namespace collbench
