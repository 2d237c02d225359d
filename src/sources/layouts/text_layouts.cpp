// Layouts in plain text and CSV: a list of sizes, a table with a tensor on each row, or a named
// layout on each line.

#include <algorithm>

#include "collbench/base/text.hpp"
#include "collbench/sources/layouts/formats.hpp"

namespace collbench {
namespace {

using Rows = std::span<const TextRow>;

constexpr std::string_view kAddHeader = "add a header line that calls one column `size`";

// Such as 2,457,600, but not 320,320,320.
bool is_likely_one_number(std::string_view text) {
  return is_grouped_number(text) && text.find(',') < 3;
}

// Sizes with commas, semicolons or blanks between them. Quotes and brackets hold one together.
void add_list(WrittenLayout& layout, std::string_view list, std::size_t line,
              const SizeField& field, LineNotes& notes) {
  if (is_likely_one_number(trim(list))) {
    notes.emplace_back(
        line, quote(trim(list)) + " was read as several sizes; write one number without commas");
  }
  for (const std::string& size : split_list(list)) {
    if (size.empty()) {
      throw LineError(line, "a size between two separators is empty; write 0 for an empty tensor");
    }
    if (size.find_first_of("[(") == 0 && field.kind != SizeField::Kind::shape) {
      throw LineError(line, quote(size) +
                                " could be a shape or a list of sizes; write a shape as "
                                "2560x960, and a list without brackets");
    }
    layout.tensors.push_back({line, "", size, field});
  }
}

WrittenLayout read_list(const TensorTable& table, LineNotes& notes) {
  const Rows rows = table.rows;
  const auto has_several = [](const TextRow& row) { return split_list(row.text).size() > 1; };
  const auto may_be_one = [](const TextRow& row) { return is_grouped_number(trim(row.text)); };
  const auto is_likely_one = [](const TextRow& row) {
    return is_likely_one_number(trim(row.text));
  };
  const auto ambiguous = std::ranges::all_of(rows, may_be_one)
                             ? std::ranges::find_if(rows, has_several)
                             : std::ranges::find_if(rows, is_likely_one);
  if (ambiguous != rows.end() && (!table.headings.empty() || rows.size() > 1)) {
    throw LineError(ambiguous->line,
                    quote(trim(ambiguous->text)) +
                        " could be one number with thousands separators, or several sizes; "
                        "write the number without them, or put a blank after each comma");
  }
  if (rows[0].cells.size() > 1 && numbers_the_rows(rows, 0)) {
    throw LineError(
        rows[0].line,

        "the first column could be sizes or row numbers; {}, or write one size on each line",
        kAddHeader);
  }
  const auto field = size_field_named(table.headings.empty() ? "" : table.headings[0]);
  WrittenLayout layout;
  for (const TextRow& row : rows) {
    add_list(layout, row.text, row.line, field.value_or(SizeField{}), notes);
  }
  return layout;
}

WrittenLayout read_table(const TensorTable& table, LineNotes& notes) {
  if (table.sizes.empty()) {
    throw LineError(table.line,
                    "no column holds sizes; write them as 4096, 4K, 8MiB or 2560x7680, "
                    "under a heading such as `size`");
  }
  const SizeColumn column = choose_size_column(table.sizes, table.line, notes);
  if (table.names == 0 && table.rows.back().cell(0).empty() && is_name(table.rows[0].cell(0))) {
    throw LineError(table.rows.back().line,
                    "this last row has no name, so it could be a total; name it or remove it");
  }
  if (table.dtypes) {
    notes.emplace_back(table.line, quote(table.headings[*table.dtypes]).append(kDtypeIsIgnored));
  }
  WrittenLayout layout{.line = table.line, .tensors = tensors_in(table, column, notes)};
  for (const WrittenTensor& tensor : layout.tensors) {
    if (tensor.size.empty()) {
      throw LineError(tensor.line, "{} has no size in column {}; add it, or remove the line",
                      quote(tensor.name), column.position + 1);
    }
  }
  return layout;
}

// Reads `NAME=A,B` as for --sizes, or `NAME<TAB>A,B`. Returns nothing for any other form.
std::vector<WrittenLayout> read_named_lines(Rows rows, char mark, LineNotes& notes) {
  const auto name_of = [&](const TextRow& row) { return trim(split(row.text, mark).front()); };
  const auto sizes_of = [&](const TextRow& row) {
    const auto at = row.text.find(mark);
    return at == std::string::npos ? "" : trim(std::string_view(row.text).substr(at + 1));
  };
  const auto is_named = [&](const TextRow& row) {
    return is_name(name_of(row)) && name_of(row).find(',') == std::string_view::npos &&
           !sizes_of(row).empty() && sizes_of(row).find('\t') == std::string_view::npos;
  };
  const auto has_a_list = [&](const TextRow& row) { return split_list(sizes_of(row)).size() > 1; };
  const auto may_be_one = [&](const TextRow& row) { return is_grouped_number(sizes_of(row)); };
  if (!std::ranges::all_of(rows, is_named) ||
      (mark == '\t' && std::ranges::none_of(rows, has_a_list))) {
    return {};
  }
  if (mark == '\t' && std::ranges::all_of(rows, may_be_one)) {
    throw LineError(std::ranges::find_if(rows, has_a_list)->line,
                    "it could be one tensor with thousands separators, or a layout of "
                    "several; {}, or write NAME=A,B",
                    kAddHeader);
  }
  std::vector<WrittenLayout> layouts;
  for (const TextRow& row : rows) {
    layouts.push_back({row.line, std::string(name_of(row))});
    add_list(layouts.back(), sizes_of(row), row.line, {}, notes);
  }
  return layouts;
}

}  // namespace

std::vector<WrittenLayout> read_text_layouts(std::string_view text, LineNotes& notes) {
  std::vector<TextRow> rows = split_rows(text);
  const std::vector<TextRow> lines = filtered(rows, std::not_fn(&TextRow::is_comment));
  const auto first = std::ranges::find_if(lines, [](const TextRow& row) {
    return row.text.find('=') != std::string::npos || has_a_size(row);
  });
  if (auto layouts = read_named_lines({first, lines.end()}, '=', notes); !layouts.empty()) {
    for (const TextRow& title : std::span(lines.begin(), first)) {
      notes.emplace_back(title.line, quote(title.text) + " was taken for a title, and left out");
    }
    return layouts;
  }
  const TensorTable table = find_table(std::move(rows), notes);
  if (table.rows.empty() && table.headings.empty() && !lines.empty()) {
    throw LineError(
        lines.back().line,

        "no sizes were found, and {} is not one; write them as 4096, 4K, 8MiB or 2560x7680",
        quote(lines.back().text));
  }
  auto layouts = read_named_lines(table.headings.empty() ? table.rows : Rows(), '\t', notes);
  if (layouts.empty() && !table.rows.empty()) {
    const bool is_table = table.headings.size() > 1 || (table.names && !table.sizes.empty());
    layouts.push_back(is_table ? read_table(table, notes) : read_list(table, notes));
  }
  return layouts;
}

}  // namespace collbench
