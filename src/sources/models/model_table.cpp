// A model from a table with the name and the shape of each tensor.
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"
#include "collbench/sources/layouts/tensor_table.hpp"
#include "collbench/sources/models/readers.hpp"

namespace collbench {
namespace {

constexpr std::string_view kTableForm =
    "write a heading `name,shape` and rows such as `layers.0.weight,4096x1024`";

Shape shape_in(std::string_view cell, const SizeField& field) {
  Shape shape;
  const std::string text = is_scalar_shape(cell) ? "" : lower_case(plain_size(cell, field));
  for (const std::string_view piece : split(text, 'x')) {
    std::string_view digits = trim(piece);
    digits.remove_suffix(digits.ends_with(".0") ? 2 : 0);
    // A leading zero means that a thousands separator was taken to separate dimensions.
    if (const auto dimension = parse_digits(digits);
        dimension && (digits == "0" || digits[0] != '0') && shape.size() < kMaxDimensions) {
      shape.push_back(*dimension);
    } else if (!is_scalar_shape(cell)) {
      throw InputError("{} is not a shape; write whole numbers as 4096x1024 or \"[4096, 1024]\"",
                       quote(cell));
    }
  }
  return shape;
}

// The shapes are taken from `shapes`, and checked against `elements`.
struct ModelColumns {
  SizeColumn shapes;
  std::optional<SizeColumn> elements;
};

ModelColumns model_columns(const TensorTable& table, LineNotes& notes) {
  std::vector<SizeColumn> shapes;
  std::vector<SizeColumn> counts;
  std::vector<SizeColumn> sizes;  // A plain `size` may be in bytes, so it is the last resort.
  for (const SizeColumn& column : table.sizes) {
    const std::string heading = lower_case(column.heading);
    if (column.field.kind == SizeField::Kind::shape || heading.empty()) {
      shapes.push_back(column);
      shapes.back().field.kind = SizeField::Kind::shape;
    } else if (column.field.unit.empty() && !mentions(heading, "shard grad trainable frozen")) {
      (mentions(heading, "numel elem count param") ? counts : sizes).push_back(column);
    }
  }
  if (!counts.empty()) {
    std::erase_if(shapes, [](const SizeColumn& column) { return column.field.may_be_activation; });
  }
  // Without headings, a shape in brackets is known from whatever follows it.
  if (shapes.size() > 1 && shapes[0].heading.empty() &&
      is_bracketed(table.rows[0].cell(shapes[0].position))) {
    shapes.resize(1);
  }
  const auto& best = !shapes.empty() ? shapes : !counts.empty() ? counts : sizes;
  if (best.empty()) {
    throw LineError(table.line, "no column holds shapes or elements; {}", kTableForm);
  }
  return {choose_size_column(best, table.line, notes),
          shapes.empty() || counts.empty() ? std::nullopt : std::optional(counts.back())};
}

void add_table_row(Model& model, const WrittenTensor& tensor, const ModelColumns& columns) {
  const std::string_view count =
      columns.elements ? tensor.row->cell(columns.elements->position) : "";
  if (columns.shapes.heading.empty() && is_grouped_number(tensor.size) &&
      !parse_digits(tensor.size)) {
    throw InputError("{} could be a shape or one number; {}", quote(tensor.size), kTableForm);
  }
  if (!tensor.field.unit.empty()) {
    throw InputError("its size is in bytes; {}", kTableForm);
  }
  model.add(tensor.name,
            shape_in(tensor.size.empty() && count == "1" ? count : tensor.size, tensor.field));
  if (const auto stated = parse_digits(plain_size(count, {}));
      stated && *stated != model.tensors.back().elements) {
    throw InputError(
        "the shape {} has {} elements and not {}; correct one of them, with a row for each tensor",
        quote(tensor.size), model.tensors.back().elements, *stated);
  }
}

// A model's summary has rows for modules too, which would count their parameters twice.
void refuse_modules(const Model& model) {
  std::unordered_set<std::string_view> names;
  for (const ModelTensor& tensor : model.tensors) {
    names.insert(tensor.name);
  }
  for (const std::string_view name : names) {
    for (auto dot = name.find('.'); dot != name.npos; dot = name.find('.', dot + 1)) {
      if (names.contains(name.substr(0, dot))) {
        throw InputError("it lists both {} and its part {}; keep only the tensors",
                         quote(name.substr(0, dot)), quote(name));
      }
    }
  }
}

Model read_model_table(const TensorTable& table, LineNotes& notes) {
  if (table.headings.size() < 2 && !table.names &&
      (table.sizes.empty() || table.sizes[0].position == 0)) {
    throw InputError("it is no config.json, safetensors file or table of tensors; for a table, {}",
                     kTableForm);
  }
  const ModelColumns columns = model_columns(table, notes);
  if (!table.names && columns.shapes.position == 0) {
    throw LineError(table.line, "no column holds names; {}", kTableForm);
  }
  Model model;
  std::set<std::string_view> types;
  for (const WrittenTensor& tensor : tensors_in(table, columns.shapes, notes)) {
    on_line(tensor.line, [&] { add_table_row(model, tensor, columns); });
    if (table.dtypes) {
      types.insert(tensor.row->cell(*table.dtypes));
    }
  }
  model.dtype = types.size() == 1 ? find_dtype(split(*types.begin(), '.').back()) : std::nullopt;
  if (!types.empty() && !model.dtype) {
    notes.emplace_back(table.line, "the table's types are ignored; -d gives one for all tensors");
  }
  for (const std::string& heading : table.headings) {
    if (mentions(lower_case(heading), "grad trainable frozen")) {
      notes.emplace_back(table.line,
                         quote(heading) + " is ignored: every tensor counts as trained");
    }
  }
  return model;
}

}  // namespace

Model model_from_table(std::string_view text) try {
  LineNotes notes;
  Model model = read_model_table(find_table(split_rows(text), notes), notes);
  refuse_modules(model);
  for (const auto& [line, note] : notes) {
    model.notes.push_back(fmt::format("line {}: {}", line, note));
  }
  if (std::ranges::all_of(model.tensors, [](const auto& each) { return each.shape.size() < 2; })) {
    model.notes.emplace_back(
        "the table has no matrix, so its numbers count as the elements of flat tensors; FSDP2 may "
        "pad the real shapes more");
  }
  return model;
} catch (const LineError& error) {
  throw InputError("line {}: {}", error.line, error.what());
}

}  // namespace collbench
