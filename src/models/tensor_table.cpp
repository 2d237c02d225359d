#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "collbench/inputs/rows.hpp"
#include "collbench/inputs/size_field.hpp"
#include "collbench/models/readers.hpp"
#include "collbench/workload/limits.hpp"
#include "collbench/workload/text.hpp"

namespace collbench {
namespace {

constexpr std::string_view kTableForm =
    "write a heading `name,shape` and rows such as `layers.0.weight,4096x1024`";

struct TensorColumns {
  std::size_t name = 0;
  std::optional<std::size_t> shape = 1;
  std::optional<std::size_t> elements;
  std::size_t count = 2;
};

std::optional<std::size_t> name_column(const std::vector<std::string>& headings) {
  for (const char* word : {"name", "tensor", "param", "key", "layer", "module", "weight"}) {
    for (std::size_t column = 0; column < headings.size(); ++column) {
      const auto size = size_field_named(headings[column]);
      if (lower_case(headings[column]).find(word) != std::string::npos &&
          (!size || size->may_be_label)) {
        return column;
      }
    }
  }
  return std::nullopt;
}

std::optional<TensorColumns> columns_named_in(const std::vector<std::string>& headings) {
  const auto name = name_column(headings);
  if (!name || std::ranges::any_of(headings, looks_like_a_size)) {
    return std::nullopt;
  }
  TensorColumns columns{*name, std::nullopt, std::nullopt, headings.size()};
  for (std::size_t column = 0; column < headings.size(); ++column) {
    const auto size = size_field_named(headings[column]);
    const std::string heading = lower_case(headings[column]);
    if (column == *name || !size || size->kind == SizeField::Kind::bytes ||
        heading.find("shard") != std::string::npos) {
      continue;
    }
    // Beside a shape, `size` may be in bytes.
    const bool is_shape = size->kind == SizeField::Kind::shape;
    if (is_shape && std::exchange(columns.shape, column)) {
      throw InputError("two of its columns could hold the shapes; remove or rename one");
    }
    if (!is_shape && (!columns.elements || heading.find("el") != std::string::npos)) {
      columns.elements = column;
    }
  }
  if (columns.shape && columns.elements &&
      lower_case(headings[*columns.elements]).find("el") == std::string::npos) {
    columns.elements.reset();
  }
  return columns.shape || columns.elements ? std::optional(columns) : std::nullopt;
}

Shape shape_in(const std::string& cell, SizeField::Kind kind) {
  const std::string lower = lower_case(cell);
  if (lower == "scalar" || lower == "[]" || lower == "()" || lower == "torch.size([])") {
    return {};
  }
  Shape shape;
  const std::string plain =
      lower_case(plain_size(lower.substr(lower.starts_with("torch.size") ? 10 : 0), {kind}));
  for (const std::string_view piece : split(plain, 'x')) {
    std::string_view digits = trim(piece);
    digits.remove_suffix(digits.ends_with(".0") ? 2 : 0);
    const auto dimension = parse_digits(digits);
    // A leading zero is from a thousands separator.
    if (!dimension || (digits.size() > 1 && digits.front() == '0') ||
        shape.size() == kMaxDimensions) {
      throw InputError(fmt::format(
          "{} is not a shape; write whole numbers as 4096x1024 or \"[4096, 1024]\"", quote(cell)));
    }
    shape.push_back(*dimension);
  }
  return shape;
}

void add_table_row(Model& model, std::vector<std::string> cells, const TensorColumns& columns) {
  if (cells.size() > columns.count) {
    throw InputError(
        fmt::format("it has {} cells for {} columns; {}", cells.size(), columns.count, kTableForm));
  }
  cells.resize(columns.count);
  const std::string& name = cells[columns.name];
  if (is_summary_name(name)) {
    model.notes.push_back(
        fmt::format("{} was taken for a summary and not a tensor, and left out", quote(name)));
    return;
  }
  const std::string count = columns.elements ? cells[*columns.elements] : "";
  if (!columns.shape || (cells[*columns.shape].empty() && count == "1")) {
    return model.add(name, shape_in(count, SizeField::Kind::elements));
  }
  model.add(name, shape_in(cells[*columns.shape], SizeField::Kind::shape));
  if (const auto stated = parse_digits(plain_size(count, {}));
      stated && *stated != model.tensors.back().elements) {
    throw InputError(fmt::format("the shape {} has {} elements and not {}; correct one of them",
                                 quote(cells[*columns.shape]), model.tensors.back().elements,
                                 *stated));
  }
}

// As `print(name, parameter.shape)` writes them.
void split_at_blanks_if_undivided(std::vector<TextRow>& rows) {
  if (std::ranges::all_of(rows, [](const TextRow& row) { return row.cells.size() < 2; })) {
    for (TextRow& row : rows) {
      row.cells = split_words(row.text);
    }
  }
}

}  // namespace

Model model_from_table(std::string_view text) {
  constexpr std::size_t kMostTitleLines = 10;
  std::vector<TextRow> rows = split_rows(text);
  split_at_blanks_if_undivided(rows);
  std::optional<TensorColumns> columns;
  std::size_t first = 0;
  while (!columns && first < std::min(rows.size(), kMostTitleLines)) {
    const std::vector<std::string>& cells = rows[first].cells;
    if (cells.size() > 1 && looks_like_a_size(cells[1])) {
      columns.emplace();
    } else {
      columns = columns_named_in(cells);
      ++first;
    }
  }
  if (!columns) {
    throw InputError(fmt::format(
        "it is no config.json, safetensors file or table of tensors; for a table, {}", kTableForm));
  }
  Model model;
  for (std::size_t row = first; row < rows.size(); ++row) {
    try {
      add_table_row(model, std::move(rows[row].cells), *columns);
    } catch (const InputError& error) {
      throw InputError(fmt::format("line {}: {}", rows[row].line, error.what()));
    }
  }
  if (!columns->shape &&
      std::ranges::all_of(model.tensors, [](const auto& each) { return each.shape.size() < 2; })) {
    model.notes.emplace_back(
        "the table has no shapes, so tensors count as flat; FSDP2 may pad the real ones more");
  }
  return model;
}

}  // namespace collbench
