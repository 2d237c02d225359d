// A table with a tensor on each row, which both --layout and --model read. These functions throw
// LineError.
#pragma once

#include <span>
#include <utility>

#include "collbench/base/errors.hpp"
#include "collbench/sources/layouts/rows.hpp"
#include "collbench/sources/layouts/size_field.hpp"

namespace collbench {

// What was left out or assumed, each with its line.
using LineNotes = std::vector<std::pair<std::size_t, std::string>>;

struct SizeColumn {
  std::size_t position = 0;
  std::string heading;  // Empty in a table without a header.
  SizeField field;
};

struct TensorTable {
  std::size_t line = 1;  // Of the header, or else of the first row.
  std::vector<std::string> headings;
  std::vector<TextRow> rows;      // Without titles, the header and comments.
  std::vector<SizeColumn> sizes;  // Every column that could hold them.
  std::optional<std::size_t> names;
  std::optional<std::size_t> dtypes;
};

// A tensor as a file gives it, before its size is parsed.
struct WrittenTensor {
  std::size_t line = 0;
  std::string name;
  std::string size;
  SizeField field;
  const TextRow* row = nullptr;  // If it is from a table.
};

// Finds the header, and what each column holds.
TensorTable find_table(std::vector<TextRow> rows, LineNotes& notes);

// Chooses among one or more columns, and refuses if two are equally likely to be meant.
SizeColumn choose_size_column(std::vector<SizeColumn> columns, std::size_t line, LineNotes& notes);

// The table's rows as tensors, without its totals.
std::vector<WrittenTensor> tensors_in(const TensorTable& table, const SizeColumn& column,
                                      LineNotes& notes);

// Removes each row that is named like a total or a mean and is that of the others, or has no size.
void remove_summaries(std::vector<WrittenTensor>& tensors, LineNotes& notes);

// Refuses a heading or a key such as `repeat`, since ignoring it would give too few tensors.
void refuse_repeat_count(std::string_view heading, std::size_t line);

bool has_a_size(const TextRow& row);

// Whether the column is 0, 1, 2... or 1, 2, 3...
bool numbers_the_rows(std::span<const TextRow> rows, std::size_t column);

}  // namespace collbench
