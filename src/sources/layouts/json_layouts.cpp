// Layouts in JSON: a list of sizes or of tensors, an object that holds one, or a list of those.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <unordered_map>

#include "collbench/base/json.hpp"
#include "collbench/base/text.hpp"
#include "collbench/core/workload/sizes.hpp"
#include "collbench/sources/layouts/formats.hpp"

namespace collbench {
namespace {

constexpr std::string_view kForms =
    R"(write [320, "4K"], [{"shape": [2560, 7680]}] or [{"name": "block", "sizes": [320, 640]}])";
constexpr std::string_view kTensorKeys = "sizes tensors layout counts shards shapes parameters";

// A member of an object, or an item of a list with an empty key.
struct Child {
  std::string_view key;
  const Json* value = nullptr;
};

std::vector<Child> children_of(const Json& parent) {
  auto children = mapped(items_of(parent), [](const Json& item) { return Child{"", &item}; });
  for (const Json::Member& member : members_of(parent)) {
    children.push_back({string_of(member.name), &member.value});
  }
  return children;
}

// A whole number comes out as one, however it was written.
std::string scalar_text(const Json& value) {
  const auto whole = whole_number(value);
  return value.IsString() ? std::string(trim(string_of(value)))
         : whole          ? std::to_string(*whole)
                          : json_text(value);
}

// RapidJSON's values do not know their lines. This parses the text again, and visits the document's
// values in step with the parser's events.
struct LineFinder : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, LineFinder> {
  LineFinder(std::string_view text, const Json& root)
      : stream(text.data(), text.size()), counted(text.data()), pending{&root} {
    rapidjson::Reader().Parse<kJsonParseFlags | rapidjson::kParseNumbersAsStringsFlag>(stream,
                                                                                       *this);
  }

  // NOLINTBEGIN(readability-identifier-naming): RapidJSON calls these by name.
  static bool Key(const char* /*text*/, unsigned /*length*/, bool /*copy*/) { return true; }
  static bool EndObject(unsigned /*members*/) { return true; }
  static bool EndArray(unsigned /*items*/) { return true; }
  bool Default() {
    line += static_cast<std::size_t>(
        std::count(std::exchange(counted, stream.src_), stream.src_, '\n'));
    lines[pending.back()] = line;
    const std::vector<Child> children = children_of(*pending.back());
    pending.pop_back();
    std::transform(children.rbegin(), children.rend(), std::back_inserter(pending),
                   std::mem_fn(&Child::value));
    return true;
  }
  // NOLINTEND(readability-identifier-naming)

  rapidjson::MemoryStream stream;
  const char* counted;
  std::size_t line = 1;
  std::vector<const Json*> pending;
  std::unordered_map<const Json*, std::size_t> lines;
};

class JsonLayoutReader {
 public:
  JsonLayoutReader(std::string_view text, LineNotes& notes)
      : root_(parse_json(text)), lines_(LineFinder(text, root_).lines), notes_(notes) {}

  std::vector<WrittenLayout> read() {
    const auto is_layout = [&](const Child& child) {
      return find(*child.value, kTensorKeys).has_value();
    };
    const std::vector<Child> top = children_of(root_);
    if (const auto layouts = find(root_, "layouts")) {
      return layouts_in(children_of(*layouts->value));
    }
    if (const auto inner = find(root_, kTensorKeys)) {
      return layouts_in({{"", is_layout(*inner) ? inner->value : &root_}});
    }
    if (std::ranges::any_of(top, is_layout)) {
      return layouts_in(top);
    }
    if (find(root_, "model_type") || find(root_, "vocab_size")) {
      refuse(root_, "this is a model's configuration, and no list of sizes");
    }
    // Such as {"numel": [320, 640]}.
    const auto field =
        top.size() == 1 && top[0].value->IsArray() ? size_field_named(top[0].key) : std::nullopt;
    const bool is_one_list = field && field->kind != SizeField::Kind::shape;
    return {{.tensors = is_one_list ? tensors_of(*top[0].value, field_in(root_, top[0].key))
                                    : tensors_of(root_, {})}};
  }

 private:
  [[noreturn]] void refuse(const Json& value, std::string_view cause) const {
    throw LineError(lines_.at(&value), "{}; {}", cause, kForms);
  }

  // The member with any of these keys, which have blanks between them, in any letter case.
  std::optional<Child> find(const Json& object, std::string_view keys) const {
    std::optional<Child> found;
    for (const Json::Member& member : members_of(object)) {
      const std::string_view key = string_of(member.name);
      if (std::ranges::count(split(keys, ' '), lower_case(trim(key))) == 0) {
        continue;
      }
      if (found) {
        throw LineError(lines_.at(&member.value), "{} comes after {}; keep one of them", quote(key),
                        quote(found->key));
      }
      found = {key, &member.value};
    }
    return found;
  }

  std::string name_of(const Child& child) const {
    const auto name = find(*child.value, "name");
    return name ? scalar_text(*name->value) : std::string(child.key);
  }

  // The field as its key and the object's `unit` describe it.
  SizeField field_in(const Json& object, std::string_view key) {
    for (const Json::Member& member : members_of(object)) {
      const std::string_view other = string_of(member.name);
      refuse_repeat_count(other, lines_.at(&member.value));
      if (lower_case(other).ends_with("dtype") && !std::exchange(has_noted_dtype_, true)) {
        notes_.emplace_back(lines_.at(&member.value), quote(other).append(kDtypeIsIgnored));
      }
    }
    SizeField field = size_field_named(key).value_or(SizeField{});
    const auto unit = find(object, "unit units");
    if (const std::string word = unit ? scalar_text(*unit->value) : "elements";
        lower_case(word) != "elements") {
      field.unit = byte_unit(word).value_or("");
      if (field.unit.empty()) {
        throw LineError(lines_.at(unit->value),
                        "the unit {} is unknown; use elements, bytes, KiB, MiB or GiB",
                        quote(word));
      }
    }
    return field;
  }

  // A tensor is a size, or an object whose keys are like the headings of a table.
  WrittenTensor tensor_of(const Child& tensor, SizeField field) {
    const Json* size = tensor.value;
    if (size->IsObject()) {
      const std::vector<Child> members = children_of(*size);
      std::vector<SizeColumn> columns;
      for (std::size_t at = 0; at < members.size(); ++at) {
        if (const auto named = size_field_named(members[at].key)) {
          columns.push_back({at, std::string(members[at].key), *named});
        }
      }
      if (columns.empty()) {
        refuse(*size, "this tensor has no size, elements, shape or bytes");
      }
      const SizeColumn column = choose_size_column(columns, lines_.at(size), notes_);
      field = field_in(*size, column.heading);
      size = members[column.position].value;
    }
    const auto is_container = [](const Json& value) { return value.IsArray() || value.IsObject(); };
    if (size->IsObject() || (size->IsArray() && field.kind != SizeField::Kind::shape) ||
        std::ranges::any_of(items_of(*size), is_container)) {
      refuse(*size, "this could be a tensor's shape, its shards or a layout");
    }
    const std::vector<std::string> dimensions = mapped(items_of(*size), scalar_text);
    return {lines_.at(size), name_of(tensor),
            size->IsArray() ? fmt::format("[{}]", fmt::join(dimensions, ",")) : scalar_text(*size),
            field};
  }

  // Reads a list of tensors, an object of them by name, or a string as for --sizes.
  std::vector<WrittenTensor> tensors_of(const Json& list, const SizeField& field) {
    std::vector<WrittenTensor> tensors;
    if (const std::size_t line = lines_.at(&list); !list.IsArray() && !list.IsObject()) {
      for (const SizeItem& item : on_line(line, [&] { return parse_sizes(scalar_text(list)); })) {
        tensors.push_back({line, "", item.text, field});
      }
    }
    for (const Child& tensor : children_of(list)) {
      tensors.push_back(tensor_of(tensor, field));
    }
    remove_summaries(tensors, notes_);
    return tensors;
  }

  std::vector<WrittenLayout> layouts_in(const std::vector<Child>& children) {
    std::vector<WrittenLayout> layouts;
    for (const Child& layout : children) {
      const auto list = layout.value->IsArray() ? layout : find(*layout.value, kTensorKeys);
      if (!list) {
        refuse(*layout.value, "this layout has no `sizes`");
      }
      layouts.push_back({lines_.at(layout.value), name_of(layout),
                         tensors_of(*list->value, field_in(*layout.value, list->key))});
    }
    return layouts;
  }

  JsonDocument root_;
  std::unordered_map<const Json*, std::size_t> lines_;
  LineNotes& notes_;
  bool has_noted_dtype_ = false;
};

}  // namespace

std::vector<WrittenLayout> read_json_layouts(std::string_view text, LineNotes& notes) {
  return JsonLayoutReader(text, notes).read();
}

}  // namespace collbench
