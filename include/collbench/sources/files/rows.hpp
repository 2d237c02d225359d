#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace collbench {

struct TextRow {
  std::size_t line = 0;
  std::string text;                // Without its comment.
  std::vector<std::string> cells;  // Trimmed and unquoted, up to the last that is not empty.
};

// The lines that hold anything, split at whichever of tab, `;`, `|` and `,` the text uses. A `#`
// starts a comment. Separators within quotes or brackets are part of the cell.
std::vector<TextRow> split_rows(std::string_view text);

// Splits at runs of blanks, by the same rules.
std::vector<std::string> split_words(std::string_view text);

// Splits sizes at any of those separators, and at blanks that are not within a size like `8 MiB`.
std::vector<std::string> split_list(std::string_view text);

}  // namespace collbench
