// Tells the totals of a table from tensors that happen to be called `total` or `mean`.
#include <algorithm>
#include <cmath>

#include "collbench/base/text.hpp"
#include "collbench/sources/layouts/tensor_table.hpp"

namespace collbench {
namespace {

enum class Label : std::uint8_t { tensor, total, mean };

Label label_of(const WrittenTensor& tensor, bool is_last) {
  const std::string name = lower_case(tensor.name);
  if (name.find_first_of(".0123456789") < name.find(':') || is_bracketed(tensor.size) ||
      tensor.size.find('x') != name.npos) {
    return Label::tensor;
  }
  const bool is_total =
      name.starts_with("total") || name.starts_with("subtotal") || name.starts_with("grand ") ||
      name == "sum" || name.find("trainable") != name.npos ||
      (is_last && name.empty() && tensor.row != nullptr && tensor.row->cells.size() > 1);
  return is_total                              ? Label::total
         : name == "mean" || name == "average" ? Label::mean
                                               : Label::tensor;
}

}  // namespace

void remove_summaries(std::vector<WrittenTensor>& tensors, LineNotes& notes) {
  const auto labels = mapped(
      tensors, [&](const WrittenTensor& each) { return label_of(each, &each == &tensors.back()); });
  const auto others = static_cast<double>(std::ranges::count(labels, Label::tensor));
  const bool has_labels = others < static_cast<double>(labels.size());
  double total = 0;
  for (std::size_t at = 0; has_labels && at < tensors.size(); ++at) {
    total += labels[at] == Label::tensor
                 ? amount_of(tensors[at].size, tensors[at].field).value_or(0)
                 : 0;
  }
  std::vector<WrittenTensor> kept;
  double so_far = 0;
  double subtotal = 0;
  double previous = 0;
  for (std::size_t at = 0; at < tensors.size(); ++at) {
    WrittenTensor& tensor = tensors[at];
    const auto amount = has_labels ? amount_of(tensor.size, tensor.field) : 0;
    // A line such as `Total params: 40` or `Mean,33.3` cannot be a tensor at all. A mean that
    // equals its neighbour proves nothing, since a tensor `mean` has the size of its `std`.
    const bool is_summary =
        !amount || tensor.name.find(':') != std::string::npos || tensor.name.ends_with("params") ||
        tensor.name == "Trainable" ||
        (labels[at] == Label::total
             ? others > 0 && (amount == total || amount == so_far || amount == subtotal)
             : so_far == total && amount != previous &&
                   std::abs(*amount * others - total) < others);
    if (labels[at] != Label::tensor && is_summary) {
      notes.emplace_back(
          tensor.line,
          quote(tensor.name) + " was taken for a summary and not a tensor, and left out");
      subtotal = 0;
      continue;
    }
    if (labels[at] == Label::total) {
      notes.emplace_back(
          tensor.line,
          quote(tensor.name) + " is not the total of the others, so it counts as a tensor");
    }
    previous = amount.value_or(0);
    so_far += previous;
    subtotal += previous;
    kept.push_back(std::move(tensor));
  }
  tensors = std::move(kept);
}

}  // namespace collbench
