// Layouts in JSON: a list of sizes or of tensors, an object that holds one, or a list of those.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "collbench/base/text.hpp"
#include "collbench/sources/files/json_tree.hpp"
#include "collbench/sources/layouts/layout_file.hpp"

namespace collbench {
namespace {

constexpr std::string_view kForms =
    R"(write [320, "4K"], [{"shape": [2560, 7680]}] or [{"name": "block", "sizes": [320, 640]}])";

const JsonNode* member(const JsonNode& object, std::initializer_list<std::string_view> keys,
                       const LayoutFile& file) {
  const JsonNode* found = nullptr;
  for (const JsonNode& child : object.children) {
    if (std::ranges::find(keys, lower_case(trim(child.key))) == keys.end()) {
      continue;
    }
    if (found != nullptr) {
      file.refuse(child.line, fmt::format("{} comes after {}; keep one of them", quote(child.key),
                                          quote(found->key)));
    }
    found = &child;
  }
  return found;
}

const JsonNode* tensors_of(const JsonNode& object, const LayoutFile& file) {
  return member(object, {"sizes", "tensors", "layout", "counts", "shards", "shapes", "parameters"},
                file);
}

void add_value(const JsonNode& value, const SizeField& field, LayoutFile& file) {
  if (value.kind == JsonNode::Kind::array && field.kind == SizeField::Kind::shape &&
      std::ranges::none_of(value.children, &JsonNode::is_container)) {
    std::vector<std::string_view> dimensions;
    for (const JsonNode& dimension : value.children) {
      dimensions.emplace_back(dimension.text);
    }
    return file.add_size(dimensions.empty() ? "1" : fmt::format("{}", fmt::join(dimensions, "x")),
                         value.line);
  }
  if (value.is_container()) {
    file.refuse(value.line,
                fmt::format("this could be a tensor's shape, its shards or a layout; {}", kForms));
  }
  file.add_size(plain_size(trim(value.text), field), value.line);
}

// The field as its key and the object's `unit` describe it.
SizeField field_in(const JsonNode& object, const std::string& key, LayoutFile& file) {
  SizeField field = size_field_named(key).value_or(SizeField{});
  for (const JsonNode& child : object.children) {
    file.mind_other_field(child.key, child.line);
  }
  const JsonNode* const unit = member(object, {"unit", "units"}, file);
  if (unit != nullptr && lower_case(unit->text) != "elements") {
    field.unit = byte_unit(unit->text).value_or("");
    if (field.unit.empty()) {
      file.refuse(unit->line,
                  fmt::format("the unit {} is unknown; use elements, bytes, KiB, MiB or GiB",
                              quote(unit->text)));
    }
  }
  return field;
}

// Returns false if the object has no key for a size.
bool add_record(const JsonNode& object, LayoutFile& file) {
  std::vector<std::string> keys;
  for (const JsonNode& child : object.children) {
    keys.push_back(child.key);
  }
  const auto chosen = file.on_line(object.line, [&] { return choose_size_field(keys); });
  if (chosen) {
    add_value(object.children[*chosen], field_in(object, keys[*chosen], file), file);
  }
  return chosen.has_value();
}

// A list of tensors, or an object of them by name.
void add_tensors(const JsonNode& tensors, const SizeField& field, LayoutFile& file) {
  if (!tensors.is_container()) {
    const auto items = file.on_line(tensors.line, [&] { return parse_sizes(tensors.text); });
    for (const SizeItem& item : items) {
      file.add_size(plain_size(item.text, field), tensors.line);
    }
  }
  for (const JsonNode& tensor : tensors.children) {
    const JsonNode* const name = member(tensor, {"name"}, file);
    if (file.leave_out_if_summary(name != nullptr ? name->text : tensor.key, tensor.line)) {
      continue;
    }
    if (tensor.kind != JsonNode::Kind::object) {
      add_value(tensor, field, file);
    } else if (!add_record(tensor, file)) {
      file.refuse(tensor.line,
                  fmt::format("this tensor has no size, elements, shape or bytes; {}", kForms));
    }
  }
}

void add_layout(const JsonNode& layout, std::string_view default_name, LayoutFile& file) {
  const JsonNode* const name = member(layout, {"name"}, file);
  const JsonNode* const tensors =
      layout.kind == JsonNode::Kind::array ? &layout : tensors_of(layout, file);
  if (tensors == nullptr) {
    file.refuse(layout.line, fmt::format("this layout has no `sizes`; {}", kForms));
  }
  file.begin_layout(name != nullptr ? std::string_view(name->text) : default_name, layout.line);
  add_tensors(*tensors, field_in(layout, tensors->key, file), file);
}

void add_layouts(const JsonNode& layouts, LayoutFile& file) {
  for (const JsonNode& layout : layouts.children) {
    add_layout(layout, layout.key, file);
  }
}

void read_root(const JsonNode& root, LayoutFile& file) {
  const auto is_layout = [&](const JsonNode& node) { return tensors_of(node, file) != nullptr; };
  if (const JsonNode* const layouts = member(root, {"layouts"}, file)) {
    add_layouts(*layouts, file);
  } else if (const JsonNode* const inner = tensors_of(root, file)) {
    add_layout(is_layout(*inner) ? *inner : root, "", file);
  } else if (std::ranges::any_of(root.children, is_layout)) {
    add_layouts(root, file);
  } else if (member(root, {"model_type"}, file) != nullptr ||
             member(root, {"vocab_size"}, file) != nullptr) {
    file.refuse(root.line,
                fmt::format("this is a model's configuration, and no list of sizes; {}", kForms));
  } else if (root.children.size() == 1 && root.children[0].kind == JsonNode::Kind::array &&
             size_field_named(root.children[0].key)
                     .value_or(SizeField{SizeField::Kind::shape})
                     .kind != SizeField::Kind::shape) {
    add_tensors(root.children[0], field_in(root, root.children[0].key, file), file);
  } else {
    add_tensors(root, {}, file);
  }
}

}  // namespace

void read_json_layouts(std::string_view text, LayoutFile& file) {
  try {
    read_root(parse_json_tree(text), file);
  } catch (const JsonError& error) {
    file.refuse(error.line, error.message);
  }
}

}  // namespace collbench
