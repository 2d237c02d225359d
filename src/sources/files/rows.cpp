#include "collbench/sources/files/rows.hpp"

#include <algorithm>
#include <array>

#include "collbench/base/text.hpp"

namespace collbench {
namespace {

// The first of `marks` from `start` on that is outside quotes and brackets. One that is never
// closed counts for nothing.
std::size_t find_bare(std::string_view text, std::string_view marks, std::size_t start = 0) {
  constexpr std::string_view kOpeners = "\"[(";
  constexpr std::string_view kClosers = "\"])";
  for (std::size_t at = start; at < text.size(); ++at) {
    if (marks.find(text[at]) != std::string_view::npos) {
      return at;
    }
    if (const auto opener = kOpeners.find(text[at]); opener != std::string_view::npos) {
      const auto closer = text.find(kClosers[opener], at + 1);
      at = closer == std::string_view::npos ? at : closer;
    }
  }
  return std::string_view::npos;
}

std::string_view without_comment(std::string_view line) {
  for (auto at = find_bare(line, "#"); at != std::string_view::npos;
       at = find_bare(line, "#", at + 1)) {
    // As the heading of a column of row numbers, it is followed by a separator.
    const bool is_heading = line.substr(at + 1, 1).find_first_of(",;\t|") == 0;
    if (!is_heading && (at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t')) {
      return line.substr(0, at);
    }
  }
  return line;
}

std::string without_typography(std::string_view line) {
  std::string plain(line);
  replace_all(plain, "\u00A0", " ");
  replace_all(plain, "\u202F", " ");
  replace_all(plain, "\u00D7", "x");
  return plain;
}

std::vector<std::string> split_cells(std::string_view text, std::string_view separators,
                                     bool unquote = true) {
  std::vector<std::string> cells;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(find_bare(text, separators, start), text.size());
    std::string_view cell = trim(text.substr(start, end - start));
    if (unquote && cell.size() > 1 && cell.starts_with('"') && cell.ends_with('"')) {
      cell = trim(cell.substr(1, cell.size() - 2));
    }
    cells.emplace_back(cell);
    start = end + 1;
  }
  while (!cells.empty() && cells.back().empty()) {
    cells.pop_back();
  }
  return cells;
}

// The one on the most lines. A comma comes last, since it may also be within a cell.
std::string_view separator_of(const std::vector<TextRow>& rows) {
  constexpr std::array<std::string_view, 4> kSeparators{"\t", ";", "|", ","};
  return *std::ranges::max_element(kSeparators, {}, [&](std::string_view separator) {
    return std::ranges::count_if(rows, [&](const TextRow& row) {
      return find_bare(row.text, separator) != std::string_view::npos;
    });
  });
}

}  // namespace

std::vector<TextRow> split_rows(std::string_view text) {
  std::vector<TextRow> rows;
  std::size_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    std::string content = without_typography(without_comment(line));
    // Excel's hint, an empty row, and Markdown's fences and rules.
    if (!content.starts_with("sep=") && !content.starts_with("```") &&
        content.find_first_not_of(content.find("--") == std::string::npos
                                      ? " \t,;|\"\x1A"
                                      : " |:-") != std::string::npos) {
      rows.push_back({number, std::move(content)});
    }
  }
  const std::string_view separator = separator_of(rows);
  for (TextRow& row : rows) {
    row.cells = split_cells(row.text, separator);
  }
  return rows;
}

std::vector<std::string> split_words(std::string_view text) {
  std::vector<std::string> words = split_cells(text, " \t");
  std::erase(words, "");
  return words;
}

std::vector<std::string> split_list(std::string_view text) {
  constexpr std::string_view kJoiners = "xX*@/";
  std::vector<std::string> sizes;
  for (const std::string& cell : split_cells(text, ",;|", /*unquote=*/false)) {
    const std::size_t first = sizes.size();
    for (const std::string& word : split_words(cell)) {
      const bool starts_a_size = word.find_first_of("0123456789+-.[(") == 0;
      if (sizes.size() > first &&
          (!starts_a_size || kJoiners.find(sizes.back().back()) != std::string_view::npos)) {
        sizes.back() += ' ';
        sizes.back() += word;
      } else {
        sizes.push_back(word);
      }
    }
    // Empty cells before the first size are only a margin.
    if (sizes.size() == first && first > 0) {
      sizes.emplace_back();
    }
  }
  return sizes;
}

}  // namespace collbench
