#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"
#include "collbench/sources/layouts/size_field.hpp"
#include "collbench/sources/models/readers.hpp"
#include "collbench/sources/models/tensor_columns.hpp"

namespace collbench {
namespace {

bool is_bracketed(std::string_view cell) {
  return cell.ends_with(']') || cell.ends_with(')');
}

Shape shape_in(const std::string& cell, SizeField::Kind kind) {
  constexpr std::string_view kTorchSize = "torch.size";
  std::string text = lower_case(cell);
  text.erase(0, text.starts_with(kTorchSize) ? kTorchSize.size() : 0);
  if (text == "scalar" || (is_bracketed(text) && text.find_first_not_of("[()] ") == text.npos)) {
    return {};
  }
  Shape shape;
  text = plain_size(text, {kind});
  for (const std::string_view piece : split(text, 'x')) {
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

// Such as `Total`, `Trainable params: 40`, or a sum with no name.
bool is_summary_row(const TextRow& row, const TensorColumns& columns, bool is_last) {
  const std::string name = columns.name < row.cells.size() ? row.cells[columns.name] : "";
  const std::string line = lower_case(trim(row.text));
  return std::ranges::none_of(row.cells, is_bracketed) &&
         (is_summary_name(name) || line.find("trainable param") != line.npos ||
          (is_last && name.empty()));
}

void add_table_row(Model& model, std::vector<std::string>& cells, const TensorColumns& columns) {
  // After a shape in brackets, further cells cannot be more of its dimensions.
  if (cells.size() > columns.count && !(columns.shape && is_bracketed(cells[*columns.shape]))) {
    throw InputError(fmt::format("it has {} cells for {} columns; {}", cells.size(), columns.count,
                                 kTensorTableForm));
  }
  cells.resize(columns.count);
  const std::string& name = cells[columns.name];
  // `embed.weight 589,824` has been split at its comma.
  if (const auto blank = name.rfind(' ');
      blank != name.npos && name.find('.') < blank && parse_digits(name.substr(blank + 1))) {
    throw InputError(fmt::format("the name {} ends in a number that may belong to the size; {}",
                                 quote(name), kTensorTableForm));
  }
  const std::string count = columns.elements ? cells[*columns.elements] : "";
  if (!columns.shape || (cells[*columns.shape].empty() && count == "1")) {
    return model.add(name, shape_in(count, SizeField::Kind::elements));
  }
  model.add(name, shape_in(cells[*columns.shape], SizeField::Kind::shape));
  if (const auto stated = parse_digits(plain_size(count, {}));
      stated && *stated != model.tensors.back().elements) {
    throw InputError(fmt::format(
        "the shape {} has {} elements and not {}; correct one of them, with a row for each tensor",
        quote(cells[*columns.shape]), model.tensors.back().elements, *stated));
  }
}

// As `print(name, parameter.shape)` writes them.
void split_at_blanks_if_undivided(std::vector<TextRow>& rows) {
  const auto undivided =
      std::ranges::count_if(rows, [](const TextRow& row) { return row.cells.size() < 2; });
  const auto divided = std::ssize(rows) - undivided;
  if (divided == 0 || (undivided > divided && rows.back().cells.size() < 2)) {
    for (TextRow& row : rows) {
      row.cells = split_words(row.text);
    }
  }
}

// A model's summary has rows for modules too, which would count their parameters twice.
void refuse_modules(const Model& model) {
  std::unordered_set<std::string_view> names;
  for (const ModelTensor& tensor : model.tensors) {
    names.insert(tensor.name);
  }
  for (const ModelTensor& tensor : model.tensors) {
    const std::string_view name = tensor.name;
    for (auto dot = name.find('.'); dot != name.npos; dot = name.find('.', dot + 1)) {
      if (names.contains(name.substr(0, dot))) {
        throw InputError(fmt::format("it lists both {} and its part {}; keep only the tensors",
                                     quote(name.substr(0, dot)), quote(name)));
      }
    }
  }
}

void take_dtype(Model& model, const std::set<std::string>& types) {
  if (types.size() == 1) {
    model.dtype = find_dtype(split(*types.begin(), '.').back());
  }
  if (!types.empty() && !model.dtype) {
    model.notes.emplace_back("the table's types are ignored; -d gives one for all tensors");
  }
}

}  // namespace

Model model_from_table(std::string_view text) {
  std::vector<TextRow> rows = split_rows(text);
  split_at_blanks_if_undivided(rows);
  const TensorColumns columns = find_tensor_columns(rows);
  Model model{.notes = columns.notes};
  std::set<std::string> types;
  for (TextRow& row : std::span(rows).subspan(columns.first_row)) {
    if (is_summary_row(row, columns, &row == &rows.back())) {
      model.notes.push_back(
          fmt::format("line {} was taken for a summary and not a tensor, and left out", row.line));
      continue;
    }
    try {
      add_table_row(model, row.cells, columns);
    } catch (const InputError& error) {
      throw InputError(fmt::format("line {}: {}", row.line, error.what()));
    }
    if (columns.dtype) {
      types.insert(row.cells[*columns.dtype]);
    }
  }
  refuse_modules(model);
  take_dtype(model, types);
  if (std::ranges::all_of(model.tensors, [](const auto& each) { return each.shape.size() < 2; })) {
    model.notes.emplace_back(
        "the table has no matrix, so its numbers count as the elements of flat tensors; FSDP2 may "
        "pad the real shapes more");
  }
  return model;
}

}  // namespace collbench
