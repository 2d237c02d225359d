#include "collbench/sources/layouts/rows.hpp"

#include <algorithm>
#include <boost/spirit/home/x3.hpp>

#include "collbench/base/text.hpp"
#include "collbench/sources/layouts/size_field.hpp"

namespace collbench {
namespace {

// Splits as RFC 4180 does: a cell in quotes may hold separators, line breaks and doubled quotes.
// Brackets and quotes that close on the same line also protect separators, since Python prints a
// shape as [2560, 960]. The pieces keep their quotes.
std::vector<std::string_view> split_csv(std::string_view text, const std::string& separators) {
  namespace x3 = boost::spirit::x3;
  using x3::char_;
  const auto cell_end = char_(",;|\t\n#") | x3::eoi;
  const auto quoted = '"' >> *(~char_('"') | "\"\"") >> '"' >> &(*x3::lit(' ') >> cell_end);
  const auto enclosed = ('[' >> *~char_("]\n") >> ']') | ('(' >> *~char_(")\n") >> ')') |
                        ('"' >> *~char_("\"\n") >> '"');
  const auto cell = -quoted >> *(enclosed | ~char_(",;|\t\n "));
  const auto piece = cell % (char_ - char_(separators));
  std::vector<std::string_view> pieces;
  const auto keep = [&](auto& context) {
    pieces.emplace_back(x3::_attr(context).begin(), x3::_attr(context).end());
  };
  x3::parse(text.begin(), text.end(), x3::raw[piece][keep] % char_(separators));
  return pieces;
}

std::vector<std::string> split_cells(std::string_view text, const char* separators) {
  std::vector<std::string> cells;
  for (const std::string_view piece : split_csv(text, separators)) {
    const std::string_view cell = trim(piece);
    const bool is_quoted = cell.size() > 1 && cell.starts_with('"') && cell.ends_with('"');
    replace_all(cells.emplace_back(is_quoted ? trim(cell.substr(1, cell.size() - 2)) : cell),
                "\"\"", "\"");
  }
  while (!cells.empty() && cells.back().empty()) {
    cells.pop_back();
  }
  return cells;
}

std::vector<std::string> split_words(std::string_view text) {
  std::vector<std::string> words = split_cells(text, " \t");
  std::erase(words, "");
  return words;
}

// A `#` after a blank starts a comment, except in a name such as `layer #1` and in the headings
// `Param #` and `# params`.
std::string_view without_comment(std::string_view line) {
  if (line.find('#') == std::string_view::npos) {
    return line;
  }
  bool has_had_size = false;
  bool follows_size = false;
  for (const std::string_view word : split_csv(line, " \t,;|")) {
    const std::string_view before(line.data(), word.data());
    const std::string_view rest = line.substr(before.size());
    if (word.starts_with('#') && (before.ends_with(' ') || before.ends_with('\t')) &&
        (has_had_size ? follows_size || !parse_digits(word.substr(1))
                      : rest.starts_with("# ") && !lower_case(rest).starts_with("# param"))) {
      return before;
    }
    follows_size = word.empty() ? follows_size : looks_like_a_size(word) || byte_unit(word);
    has_had_size = has_had_size || looks_like_a_size(word);
  }
  return line;
}

// Blank rows, Excel's hint about the separator, and Markdown's fences and rules hold no data.
bool is_filler(std::string_view line) {
  const char* const marks = line.find("--") == line.npos ? " \t,;|\"\x1A" : " |:-";
  return line.starts_with("sep=") || line.starts_with("```") ||
         line.find_first_not_of(marks) == line.npos;
}

// A table that is aligned with blanks ends in a row with a name, a size and no separator.
bool is_aligned_with_blanks(const std::vector<const TextRow*>& data) {
  const std::vector<std::string> words = split_words(data.back()->text);
  return words.size() > 1 && std::ranges::any_of(words, looks_like_a_size) &&
         (is_name(words[0]) || is_name(words[1])) && !amount_of(data.back()->text, {}) &&
         (data.size() == 1 || split_words(data[data.size() - 2]->text).size() > 1);
}

const char* separator_of(const std::vector<TextRow>& rows) {
  std::vector<const TextRow*> data;
  for (const TextRow& row : rows) {
    if (!row.is_comment || parse_digits(row.text.substr(0, 1))) {
      data.push_back(&row);
    }
  }
  // A comma loses a tie, since it may also be within a number.
  const auto separators = {"\t", ";", "|", ","};
  const char* const best = *std::ranges::max_element(separators, {}, [&](const char* separator) {
    return std::ranges::count_if(data, [&](const TextRow* row) {
      return row->text.find(separator) != std::string::npos &&
             split_csv(row->text, separator).size() > 1;
    });
  });
  return !data.empty() && split_cells(data.back()->text, best).size() == 1 &&
                 is_aligned_with_blanks(data)
             ? nullptr
             : best;
}

}  // namespace

std::vector<TextRow> split_rows(std::string_view text) {
  // Web pages and spreadsheets write no-break spaces and a multiplication sign within sizes.
  std::string plain(text);
  replace_all(plain, "\u00A0", " ");
  replace_all(plain, "\u202F", " ");
  replace_all(plain, "\u00D7", "x");
  std::vector<TextRow> rows;
  std::size_t line = 1;
  for (const std::string_view record : split_csv(plain, "\n")) {
    // A `#` with a separator after it is the heading of a column of row numbers.
    const std::string_view start = trim(record);
    const bool is_comment = start.starts_with('#') && start.find_first_of(",;|\t") != 1;
    const std::string_view content = without_comment(is_comment ? start.substr(1) : record);
    if (!is_filler(content)) {
      rows.push_back({line, std::string(content), {}, is_comment});
    }
    line += 1 + static_cast<std::size_t>(std::ranges::count(record, '\n'));
  }
  const char* const separator = separator_of(rows);
  for (TextRow& row : rows) {
    row.cells = separator == nullptr ? split_words(row.text) : split_cells(row.text, separator);
  }
  return rows;
}

std::vector<std::string> split_list(std::string_view text) {
  constexpr std::string_view kJoiners = "xX*@/";
  std::vector<std::string> sizes;
  for (const std::string_view cell : split_csv(text, ",;|")) {
    const std::size_t first = sizes.size();
    for (const std::string& word : split_words(cell)) {
      const bool starts_a_size = word.find_first_of("0123456789+-.[(") == 0;
      if (sizes.size() > first &&
          (!starts_a_size || kJoiners.find(sizes.back().back()) != std::string_view::npos)) {
        sizes.back() += ' ' + word;
      } else {
        sizes.push_back(word);
      }
    }
    // An empty cell is kept for the caller to refuse, unless it is in the margin at either end.
    if (sizes.size() == first && first > 0) {
      sizes.emplace_back();
    }
  }
  while (!sizes.empty() && sizes.back().empty()) {
    sizes.pop_back();
  }
  return sizes;
}

}  // namespace collbench
