#include "collbench/sources/layouts/tensor_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "collbench/base/text.hpp"

namespace collbench {
namespace {

bool mostly(std::span<const TextRow> rows, std::size_t column, bool (*test)(std::string_view)) {
  const auto passes = [&](const TextRow& row) { return test(row.cell(column)); };
  return 2 * std::ranges::count_if(rows, passes) > std::ssize(rows);
}

// Such a heading is taken to hold the sizes only if no other does.
bool is_vague_heading(std::string_view heading) {
  return std::ranges::count(split("n num len value amount", ' '), lower_case(heading)) > 0;
}

bool could_be_header(const TextRow& row) {
  return !has_a_size(row) && std::ranges::any_of(row.cells, [](const std::string& cell) {
    return size_field_named(cell).has_value();
  });
}

// Removes the comments and returns them. `#1,100` is a row named `#1` and no comment, unless other
// rows start with a number.
std::vector<TextRow> take_comments(std::vector<TextRow>& rows) {
  const bool starts_with_numbers = std::ranges::any_of(
      rows, [](const TextRow& row) { return !row.is_comment && looks_like_a_size(row.cell(0)); });
  std::vector<TextRow> comments;
  for (TextRow& row : std::exchange(rows, {})) {
    if (row.is_comment && !starts_with_numbers && row.cells.size() > 1 &&
        parse_digits(row.cells[0]) && row.text.starts_with(row.cells[0])) {
      row.is_comment = false;
      row.cells[0].insert(0, "#");
      row.text.insert(0, "#");
    }
    (row.is_comment ? comments : rows).push_back(std::move(row));
  }
  return comments;
}

// The header is the first row above the data that names a size. A row of one cell may instead be a
// title that speaks of sizes, so a later header replaces it.
std::optional<std::size_t> find_header(std::span<const TextRow> rows) {
  std::optional<std::size_t> header;
  for (std::size_t at = 0; at < rows.size(); ++at) {
    if (has_a_size(rows[at]) && (header || looks_like_a_size(rows[at].cell(0)))) {
      break;
    }
    if (header && rows[*header].cells.size() > 1) {
      continue;
    }
    if (could_be_header(rows[at])) {
      header = at;
    } else if (header && rows[*header].cells[0].find(' ') != std::string::npos) {
      header.reset();
    }
  }
  return header;
}

// Without a header that names sizes, the row above the first size is a title, an unknown header or
// a tensor with a bad size. Its width and its words tell which, or else the table is refused.
std::vector<std::string> headings_from(const TextRow& above, const TextRow& first) {
  if (above.cells.size() > 1 && above.cells.size() == first.cells.size() &&
      std::ranges::any_of(above.cells, is_vague_heading)) {
    return above.cells;
  }
  if (above.cells.size() == first.cells.size() &&
      (above.cells.size() > 1 || has_word(above.text, "offset offsets"))) {
    throw LineError(above.line,
                    "no column holds sizes: {} has no size, and names no column `size`; "
                    "call one `size`, `shape` or `bytes`, or start a title with #",
                    quote(above.text));
  }
  return {};
}

// numpy.savetxt writes its header as a comment, such as `# name,bytes`. Prose is not taken for one.
void read_comment_above(TensorTable& table, const TextRow& comment, LineNotes& notes) {
  const auto is_prose = [](std::string_view cell) {
    return trim(cell.substr(0, cell.find_first_of("(["))).find(' ') != cell.npos;
  };
  if (could_be_header(comment) && comment.cells.size() == table.rows[0].cells.size() &&
      std::ranges::none_of(comment.cells, is_prose)) {
    table.headings = comment.cells;
    table.line = comment.line;
  } else if (has_word(comment.text, "bytes kb kib mb mib gb gib")) {
    notes.emplace_back(comment.line,
                       "this comment speaks of bytes, but a plain number counts elements; "
                       "a header line such as `bytes` changes that");
  }
}

void classify_by_heading(TensorTable& table) {
  for (std::size_t column = 0; column < table.headings.size(); ++column) {
    const std::string& heading = table.headings[column];
    refuse_repeat_count(heading, table.line);
    const auto field = size_field_named(heading);
    if (mentions(lower_case(heading), "dtype")) {
      table.dtypes = column;
    } else if (field && (table.headings.size() == 1 ||
                         !(mostly(table.rows, column, is_name) ||
                           (field->may_be_label && numbers_the_rows(table.rows, column))))) {
      table.sizes.push_back({column, heading, *field});
    }
  }
  const bool has_no_sizes = table.sizes.empty();
  for (std::size_t column = 0; has_no_sizes && column < table.headings.size(); ++column) {
    if (is_vague_heading(table.headings[column])) {
      table.sizes.push_back({column, table.headings[column]});
    }
  }
  for (const char* word : {"name", "tensor", "param", "key", "layer", "module", "weight"}) {
    for (std::size_t column = 0; !table.names && column < table.headings.size(); ++column) {
      if (mentions(lower_case(table.headings[column]), word) && column != table.dtypes &&
          std::ranges::count(table.sizes, column, &SizeColumn::position) == 0) {
        table.names = column;
      }
    }
  }
}

// A single heading gives only the kind of the sizes, so their column is found by its content too.
void classify_by_content(TensorTable& table) {
  const bool has_header = table.headings.size() > 1;
  const SizeField field = table.sizes.empty() ? SizeField{} : table.sizes[0].field;
  table.sizes.resize(has_header ? table.sizes.size() : 0);
  for (std::size_t column = 0; !table.rows.empty() && column < table.rows[0].cells.size();
       ++column) {
    // A word after the sizes of a single line is a mistake, and no name.
    if (!table.names && mostly(table.rows, column, is_name) &&
        (has_header || table.rows.size() > 1 || table.sizes.empty())) {
      table.names = column;
    }
    const auto holds_a_size = [&](const TextRow& row) {
      return looks_like_a_size(row.cell(column));
    };
    if (!has_header &&
        (table.sizes.empty() ? mostly(table.rows, column, looks_like_a_size)
                             : std::ranges::any_of(table.rows, holds_a_size)) &&
        !(column == 0 && table.rows[0].cells.size() > 1 && numbers_the_rows(table.rows, column))) {
      table.sizes.push_back({column, "", field});
    }
  }
}

// A column of units is headed `unit`, or else follows the sizes and holds nothing but units.
std::optional<std::size_t> unit_column(const TensorTable& table, std::size_t sizes) {
  for (std::size_t column = 0; column < table.headings.size(); ++column) {
    if (has_word(table.headings[column], "unit units") && column != table.names) {
      return column;
    }
  }
  const bool has_units = std::ranges::all_of(table.rows, [&](const TextRow& row) {
    return row.cell(sizes + 1).empty() || byte_unit(row.cell(sizes + 1));
  });
  return has_units && (table.headings.empty() || sizes + 1 != table.names)
             ? std::optional(sizes + 1)
             : std::nullopt;
}

}  // namespace

bool has_a_size(const TextRow& row) {
  return std::ranges::any_of(row.cells, looks_like_a_size);
}

bool numbers_the_rows(std::span<const TextRow> rows, std::size_t column) {
  std::uint64_t next = !rows.empty() && rows[0].cell(column) == "0" ? 0 : 1;
  return rows.size() > 1 && std::ranges::all_of(rows, [&](const TextRow& row) {
           return parse_digits(row.cell(column)) == next++;
         });
}

void refuse_repeat_count(std::string_view heading, std::size_t line) {
  if (has_word(heading, "repeat repeats repeated copies times") ||
      lower_case(heading) == "num_tensors") {
    throw LineError(line,
                    "{} would be ignored; give each tensor a row, or in a layout "
                    "write 256 tensors of 320 as the size 256@320",
                    quote(heading));
  }
}

TensorTable find_table(std::vector<TextRow> rows, LineNotes& notes) {
  const std::vector<TextRow> comments = take_comments(rows);
  // pandas writes `,0` above a series that has no name.
  if (rows.size() > 1 && rows[0].cells == std::vector<std::string>{"", "0"}) {
    rows[0].cells = {"name", "size"};
  }
  TensorTable table;
  const auto header = find_header(rows);
  const auto first = header ? rows.begin() + static_cast<std::ptrdiff_t>(*header) + 1
                            : std::ranges::find_if(rows, has_a_size);
  if (header || (first != rows.begin() && first != rows.end())) {
    table.headings = header ? first[-1].cells : headings_from(first[-1], *first);
  }
  const auto top = first - (table.headings.empty() ? 0 : 1);
  table.line = top == rows.end() ? 1 : top->line;
  for (const TextRow& title : std::span(rows.begin(), top)) {
    notes.emplace_back(title.line, quote(title.text) + " was taken for a title, and left out");
  }
  table.rows.assign(std::make_move_iterator(first), std::make_move_iterator(rows.end()));
  const auto below = std::ranges::lower_bound(comments, table.line, {}, &TextRow::line);
  if (table.headings.empty() && !table.rows.empty() && below != comments.begin()) {
    read_comment_above(table, below[-1], notes);
  }
  classify_by_heading(table);
  classify_by_content(table);
  for (const TextRow& comment : comments) {
    if (table.names && !table.sizes.empty() &&
        looks_like_a_size(comment.cell(table.sizes[0].position))) {
      notes.emplace_back(comment.line,
                         "this row starts with #, so it was taken for a comment and left "
                         "out; if that is part of a name, put the name in quotes");
    }
  }
  return table;
}

SizeColumn choose_size_column(std::vector<SizeColumn> columns, std::size_t line, LineNotes& notes) {
  std::ranges::stable_sort(columns, {}, [](const SizeColumn& column) { return column.field.kind; });
  const SizeColumn& best = columns.at(0);
  if (columns.size() > 1 && (best.field.kind == columns[1].field.kind || best.field.may_be_tally ||
                             best.field.may_be_activation)) {
    throw LineError(
        line,
        best.heading.empty()
            ? fmt::format(
                  "columns {} and {} could both hold the sizes; add a header line that calls one "
                  "column `size`, or write a layout as NAME=A,B",
                  best.position + 1, columns[1].position + 1)
            : fmt::format("both {} and {} could hold the sizes; remove or rename one",
                          quote(best.heading), quote(columns[1].heading)));
  }
  if (best.field.may_be_activation && best.field.kind == SizeField::Kind::shape) {
    notes.emplace_back(line,
                       quote(best.heading) + " gives the sizes, though it may be of activations");
  }
  return best;
}

std::vector<WrittenTensor> tensors_in(const TensorTable& table, const SizeColumn& column,
                                      LineNotes& notes) {
  const std::optional<std::size_t> units = unit_column(table, column.position);
  const std::size_t width = table.headings.size() > 1 || table.rows.empty()
                                ? table.headings.size()
                                : table.rows[0].cells.size();
  std::vector<WrittenTensor> tensors;
  for (const TextRow& row : table.rows) {
    WrittenTensor& tensor = tensors.emplace_back(
        WrittenTensor{row.line, std::string(row.cell(table.names.value_or(0))),
                      std::string(row.cell(column.position)), column.field, &row});
    tensor.field.unit = byte_unit(units ? row.cell(*units) : "").value_or(column.field.unit);
    // A label such as `Total` is no tensor's name if it stands outside the column of names, or if
    // its row lacks cells and blanks cannot tell which.
    const bool is_misaligned =
        row.cells.size() < width && row.text.find_first_of(",;|\t") == std::string::npos;
    if ((tensor.name.empty() || is_misaligned) &&
        has_word(row.cell(0), "total totals subtotal sum")) {
      tensor = {.line = row.line, .name = row.cells[0]};
    }
  }
  remove_summaries(tensors, notes);
  for (const WrittenTensor& tensor : tensors) {
    // `embed.weight 589,824` has been split at its comma.
    if (const auto blank = tensor.name.rfind(' ');
        table.headings.empty() && blank != std::string::npos && tensor.name.find('.') < blank &&
        parse_digits(tensor.name.substr(blank + 1))) {
      throw LineError(tensor.line,
                      "the name {} ends in a number that may belong to the size; "
                      "write 1000 and not 1,000, or add a header line",
                      quote(tensor.name));
    }
    // Cells after a shape in brackets cannot be more of its digits.
    if (tensor.row != nullptr && tensor.row->cells.size() > width + (units == width ? 1 : 0) &&
        !is_bracketed(tensor.size)) {
      throw LineError(tensor.line,
                      "it has {} cells where {} are expected; quote a cell that holds "
                      "the separator, and write 1000 and not 1,000",
                      tensor.row->cells.size(), width);
    }
  }
  return tensors;
}

}  // namespace collbench
