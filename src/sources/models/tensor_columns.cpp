#include "collbench/sources/models/tensor_columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "collbench/base/text.hpp"
#include "collbench/sources/layouts/size_field.hpp"

namespace collbench {
namespace {

bool mentions(std::string_view heading, std::initializer_list<const char*> words) {
  const std::string lower = lower_case(heading);
  return std::ranges::any_of(words,
                             [&](const char* word) { return lower.find(word) != lower.npos; });
}

std::optional<std::size_t> name_column(const std::vector<std::string>& headings) {
  for (const char* word : {"name", "tensor", "param", "key", "layer", "module", "weight"}) {
    for (std::size_t column = 0; column < headings.size(); ++column) {
      const auto size = size_field_named(headings[column]);
      if (mentions(headings[column], {word}) && (!size || size->may_be_label)) {
        return column;
      }
    }
  }
  return std::nullopt;
}

// Beside a shape, a plain `size` may be in bytes.
bool surely_counts_elements(std::string_view heading) {
  return mentions(heading, {"numel", "elem", "count", "param"});
}

void place_column(TensorColumns& columns, const std::string& heading, std::size_t column) {
  const auto size = size_field_named(heading);
  if (mentions(heading, {"repeat", "copies", "times", "num_tensors"}) &&
      !mentions(heading, {"timestamp"})) {
    throw InputError(fmt::format("{} would be ignored; give each tensor a row", quote(heading)));
  }
  if (mentions(heading, {"grad", "trainable", "frozen"})) {
    columns.notes.push_back(
        fmt::format("{} is ignored: every tensor counts as trained", quote(heading)));
  } else if (mentions(heading, {"dtype"})) {
    columns.dtype = column;
  } else if (!size || size->kind == SizeField::Kind::bytes || mentions(heading, {"shard"})) {
    return;
  } else if (size->kind == SizeField::Kind::shape) {
    if (std::exchange(columns.shape, column)) {
      throw InputError("two columns could hold the shapes; remove or rename one");
    }
  } else if (!columns.elements || surely_counts_elements(heading)) {
    columns.elements = column;
  }
}

TensorColumns columns_named_in(const std::vector<std::string>& headings, std::size_t name) {
  TensorColumns columns{.name = name, .shape = std::nullopt, .count = headings.size()};
  for (std::size_t column = 0; column < headings.size(); ++column) {
    if (column != name) {
      place_column(columns, headings[column], column);
    }
  }
  if (columns.shape && columns.elements && !surely_counts_elements(headings[*columns.elements])) {
    columns.elements.reset();
  }
  return columns;
}

bool holds_a_shape(const std::string& cell) {
  return looks_like_a_size(cell) || lower_case(cell) == "scalar";
}

// pandas heads a Series with `,0`.
bool is_tensor_row(const std::vector<std::string>& cells) {
  return cells.size() > 1 && !cells[0].empty() && holds_a_shape(cells[1]);
}

}  // namespace

TensorColumns find_tensor_columns(std::span<const TextRow> rows) {
  constexpr std::size_t kMostTitleLines = 10;
  for (std::size_t row = 0; row < std::min(rows.size(), kMostTitleLines); ++row) {
    const std::vector<std::string>& cells = rows[row].cells;
    if (is_tensor_row(cells)) {
      return {.first_row = row};
    }
    const auto name = name_column(cells);
    if (!name || cells.size() < 2 || std::ranges::any_of(cells, looks_like_a_size)) {
      continue;
    }
    try {
      TensorColumns columns = columns_named_in(cells, *name);
      columns.first_row = row + 1;
      if (columns.shape || columns.elements) {
        return columns;
      }
      // A heading and not a title, so the numbers under it are bytes or something else.
      if (row + 1 < rows.size() && rows[row + 1].cells.size() == cells.size() &&
          std::ranges::any_of(rows[row + 1].cells, holds_a_shape)) {
        throw InputError(fmt::format("no column holds shapes or elements; {}", kTensorTableForm));
      }
    } catch (const InputError& error) {
      throw InputError(fmt::format("line {}: {}", rows[row].line, error.what()));
    }
  }
  throw InputError(
      fmt::format("it is no config.json, safetensors file or table of tensors; for a table, {}",
                  kTensorTableForm));
}

}  // namespace collbench
