// Layouts in plain text and CSV: a list of sizes, a table with a tensor on each row, or a named
// layout on each line.

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "collbench/base/text.hpp"
#include "collbench/sources/files/rows.hpp"
#include "collbench/sources/layouts/layout_file.hpp"

namespace collbench {
namespace {

using Rows = std::span<const TextRow>;

constexpr std::string_view kAddHeader = "add a header line that calls one column `size`";

std::string_view cell_of(const TextRow& row, std::size_t column) {
  return column < row.cells.size() ? row.cells[column] : std::string_view();
}

bool is_name(std::string_view cell) {
  return !cell.empty() && !looks_like_a_size(cell);
}

bool has_a_size(const TextRow& row) {
  return std::ranges::any_of(row.cells, looks_like_a_size);
}

bool mostly(Rows rows, std::size_t column, bool (*test)(std::string_view)) {
  const auto passes = [&](const TextRow& row) { return test(cell_of(row, column)); };
  return 2 * std::ranges::count_if(rows, passes) > std::ssize(rows);
}

// 0, 1, 2, ... or 1, 2, 3, ...
bool numbers_the_rows(Rows rows, std::size_t column) {
  std::uint64_t next = cell_of(rows.front(), column) == "0" ? 0 : 1;
  return rows.size() > 1 && std::ranges::all_of(rows, [&](const TextRow& row) {
           return parse_digits(cell_of(row, column)) == next++;
         });
}

bool is_one_size(std::string_view text) {
  try {
    return parse_size(text).tensors > 0;
  } catch (const InputError&) {
    return false;
  }
}

// Such as 2,457,600, but not 320,320,320.
bool is_likely_one_number(std::string_view text) {
  return is_grouped_number(text) && text.find(',') < 3;
}

// Sizes with commas, semicolons or blanks between them. Quotes and brackets hold one together.
void add_list(std::string_view list, std::size_t line, const SizeField& field, LayoutFile& file) {
  if (const std::string_view text = trim(list); is_likely_one_number(text)) {
    file.warn(line, fmt::format("{} was read as several sizes; write one number without commas",
                                quote(text)));
  }
  for (const std::string& piece : split_list(list)) {
    if (piece.empty()) {
      file.refuse(line, "a size between two separators is empty; write 0 for an empty tensor");
    }
    if (piece.find_first_of("[(") == 0 && field.kind != SizeField::Kind::shape) {
      file.refuse(line, fmt::format("{} could be a shape or a list of sizes; write a shape as "
                                    "2560x960, and a list without brackets",
                                    quote(piece)));
    }
    file.add_size(plain_size(piece, field), line);
  }
}

void read_list(Rows rows, const SizeField& field, bool has_header, LayoutFile& file) {
  const auto has_several = [](const TextRow& row) { return split_list(row.text).size() > 1; };
  const auto may_be_one_number = [](const TextRow& row) {
    return is_grouped_number(trim(row.text));
  };
  const auto is_suspect = [](const TextRow& row) { return is_likely_one_number(trim(row.text)); };
  const auto doubtful = std::ranges::all_of(rows, may_be_one_number)
                            ? std::ranges::find_if(rows, has_several)
                            : std::ranges::find_if(rows, is_suspect);
  if (doubtful != rows.end() && (has_header || rows.size() > 1)) {
    file.refuse(doubtful->line,
                fmt::format("{} could be one number with thousands separators, or several sizes; "
                            "write the number without them, or put a blank after each comma",
                            quote(trim(doubtful->text))));
  }
  if (rows.front().cells.size() > 1 && numbers_the_rows(rows, 0)) {
    file.refuse(
        rows.front().line,
        fmt::format(
            "the first column could be sizes or row numbers; {}, or write one size on each line",
            kAddHeader));
  }
  for (const TextRow& row : rows) {
    add_list(row.text, row.line, field, file);
  }
}

void read_table(Rows rows, std::size_t column, std::size_t width, const SizeField& field,
                LayoutFile& file) {
  const bool has_units = std::ranges::all_of(rows, [&](const TextRow& row) {
    return cell_of(row, column + 1).empty() || byte_unit(cell_of(row, column + 1));
  });
  for (const TextRow& row : rows) {
    if (column > 0 && file.leave_out_if_summary(cell_of(row, 0), row.line)) {
      continue;
    }
    if (&row == &rows.back() && column > 0 && cell_of(row, 0).empty() && mostly(rows, 0, is_name)) {
      file.refuse(row.line,
                  "this last row has no name, so it could be a total; name it or remove it");
    }
    const auto unit = has_units ? byte_unit(cell_of(row, column + 1)) : std::nullopt;
    if (row.cells.size() > width + (unit ? 1 : 0)) {
      file.refuse(row.line,
                  fmt::format("it has {} cells where {} are expected; quote a cell that holds "
                              "the separator, and write 1000 and not 1,000",
                              row.cells.size(), width));
    }
    if (cell_of(row, column).empty()) {
      file.refuse(row.line, fmt::format("{} has no size in column {}; add it, or remove the line",
                                        quote(row.text), column + 1));
    }
    file.add_size(plain_size(cell_of(row, column), unit ? SizeField{field.kind, *unit} : field),
                  row.line);
  }
}

// Returns false if no heading names a column of sizes.
bool read_under_header(const TextRow& header, Rows rows, LayoutFile& file) {
  std::vector<std::string> headings = header.cells;
  for (std::size_t column = 0; column < headings.size(); ++column) {
    file.mind_other_field(headings[column], header.line);
    const auto field = size_field_named(headings[column]);
    if (field && headings.size() > 1 &&
        (mostly(rows, column, is_name) ||
         (field->may_be_label && numbers_the_rows(rows, column)))) {
      headings[column].clear();
    }
  }
  const auto column = file.on_line(header.line, [&] { return choose_size_field(headings); });
  if (column) {
    read_table(rows, *column, headings.size(), size_field_named(headings[*column]).value(), file);
  }
  return column.has_value();
}

// `NAME=A,B` as for --sizes, or `NAME<TAB>A,B`. Returns false for any other form.
bool read_named_lines(Rows rows, char mark, LayoutFile& file) {
  const auto sizes_of = [&](const TextRow& row) {
    const auto at = row.text.find(mark);
    return at == std::string::npos ? "" : trim(std::string_view(row.text).substr(at + 1));
  };
  const auto name_of = [&](const TextRow& row) {
    return trim(std::string_view(row.text).substr(0, row.text.find(mark)));
  };
  const auto is_named = [&](const TextRow& row) {
    return is_name(name_of(row)) && name_of(row).find(',') == std::string_view::npos &&
           !sizes_of(row).empty() && sizes_of(row).find('\t') == std::string_view::npos;
  };
  const auto has_a_list = [&](const TextRow& row) { return split_list(sizes_of(row)).size() > 1; };
  if (!std::ranges::all_of(rows, is_named) ||
      (mark == '\t' && std::ranges::none_of(rows, has_a_list))) {
    return false;
  }
  if (mark == '\t' && std::ranges::all_of(rows, [&](const TextRow& row) {
        return is_grouped_number(sizes_of(row));
      })) {
    file.refuse(std::ranges::find_if(rows, has_a_list)->line,
                fmt::format("it could be one tensor with thousands separators, or a layout of "
                            "several; {}, or write NAME=A,B",
                            kAddHeader));
  }
  for (const TextRow& row : rows) {
    file.begin_layout(name_of(row), row.line);
    add_list(sizes_of(row), row.line, {}, file);
  }
  return true;
}

void read_without_header(Rows rows, const SizeField& field, bool has_heading, LayoutFile& file) {
  const std::size_t width = rows.front().cells.size();
  std::vector<std::size_t> sizes;
  bool has_names = false;
  for (std::size_t column = 0; column < width; ++column) {
    // A word after the sizes of a single line is a mistake, and no name.
    has_names = has_names || (mostly(rows, column, is_name) && (rows.size() > 1 || sizes.empty()));
    const auto holds_a_size = [&](const TextRow& row) {
      return looks_like_a_size(cell_of(row, column));
    };
    if ((sizes.empty() ? mostly(rows, column, looks_like_a_size)
                       : std::ranges::any_of(rows, holds_a_size)) &&
        !(column == 0 && numbers_the_rows(rows, column))) {
      sizes.push_back(column);
    }
  }
  if (!has_names || sizes.empty()) {
    return read_list(rows, field, has_heading, file);
  }
  if (sizes.size() > 1) {
    file.refuse(
        rows.front().line,
        fmt::format(
            "columns {} and {} could both hold the sizes; {}, or write a layout as NAME=A,B",
            sizes[0] + 1, sizes[1] + 1, kAddHeader));
  }
  read_table(rows, sizes.front(), width, field, file);
}

// A table that is laid out with blanks has names in its last line, and no separator.
void split_at_blanks_if_needed(std::vector<TextRow>& rows) {
  const std::vector<std::string> words = split_words(rows.back().text);
  if (rows.back().cells.size() == 1 && words.size() > 1 &&
      std::ranges::any_of(words, looks_like_a_size) && (is_name(words[0]) || is_name(words[1])) &&
      !is_one_size(plain_size(rows.back().cells[0], {})) &&
      (rows.size() == 1 || split_words(rows[rows.size() - 2].text).size() > 1)) {
    for (TextRow& row : rows) {
      row.cells = split_words(row.text);
    }
  }
}

// A header that we do not know looks much like a first tensor with a bad size.
bool may_be_a_spoiled_row(const TextRow& row, const TextRow& next) {
  const std::string label = lower_case(cell_of(row, 0));
  const bool is_plain_header =
      row.cells.size() == 2 && row.cells[1].find_first_of(" _(0123456789") == std::string::npos &&
      (label.empty() || label == "name" || label == "tensor" || label == "layer");
  return row.cells.size() > 1 && row.cells.size() == next.cells.size() && !is_plain_header;
}

// The line that names a size, above the data. Whatever comes before it is a title.
const TextRow* find_header(Rows rows) {
  const auto names_a_size = [](const std::string& cell) {
    return size_field_named(cell).has_value();
  };
  const TextRow* header = nullptr;
  for (const TextRow& row : rows) {
    if (has_a_size(row) && (header != nullptr || looks_like_a_size(cell_of(row, 0)))) {
      return header;
    }
    // Several words in one cell may be a title that happens to speak of sizes.
    if (header != nullptr && header->cells.size() == 1 &&
        split_words(header->cells[0]).size() > 1) {
      header = nullptr;
    }
    if ((header == nullptr || header->cells.size() == 1) && !has_a_size(row) &&
        std::ranges::any_of(row.cells, names_a_size)) {
      header = &row;
    }
  }
  return nullptr;
}

}  // namespace

void read_text_layouts(std::string_view text, LayoutFile& file) {
  std::vector<TextRow> all = split_rows(text);
  if (all.empty()) {
    return;
  }
  const auto leave_out = [&](Rows titles) {
    for (const TextRow& row : titles) {
      file.warn(row.line, fmt::format("{} was taken for a title, and left out", quote(row.text)));
    }
  };
  const auto has_equals = [](const TextRow& row) {
    return row.text.find('=') != std::string::npos;
  };
  if (const auto first = std::ranges::find_if(all, has_equals);
      first != all.end() && std::none_of(all.begin(), first, has_a_size) &&
      read_named_lines({first, all.end()}, '=', file)) {
    return leave_out({all.begin(), first});
  }
  split_at_blanks_if_needed(all);
  const Rows rows = all;
  // What pandas writes above a series that has no name.
  if (rows.size() > 1 && rows[0].cells == std::vector<std::string>{"", "0"}) {
    return read_table(rows.subspan(1), 1, 2, {}, file);
  }
  if (const TextRow* const header = find_header(rows)) {
    const Rows data{header + 1, all.data() + all.size()};
    leave_out({all.data(), header});
    if (header->cells.size() == 1) {
      return read_without_header(data, size_field_named(header->cells[0]).value(), true, file);
    }
    if (!read_under_header(*header, data, file)) {
      leave_out({header, 1});
      read_without_header(data, {}, false, file);
    }
    return;
  }
  const auto first = std::ranges::find_if(rows, has_a_size);
  if (first == rows.end()) {
    file.refuse(
        rows.back().line,
        fmt::format(
            "no sizes were found, and {} is not one; write them as 4096, 4K, 8MiB or 2560x7680",
            quote(rows.back().text)));
  }
  if (first != rows.begin() && may_be_a_spoiled_row(*(first - 1), *first)) {
    file.refuse(
        (first - 1)->line,
        fmt::format(
            "{} has no size, and names no column `size`; give it one, or start a title with #",
            quote((first - 1)->text)));
  }
  leave_out({rows.begin(), first});
  if (!read_named_lines({first, rows.end()}, '\t', file)) {
    read_without_header({first, rows.end()}, {}, false, file);
  }
}

}  // namespace collbench
