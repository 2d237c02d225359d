#include "collbench/sources/models/model_json.hpp"

#include <fmt/format.h>

#include <climits>

#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/sources/files/json_scan.hpp"

namespace collbench {
namespace {

[[noreturn]] void refuse_setting(const std::string& key, const Settings::Value& value,
                                 std::string_view wanted) {
  throw InputError(fmt::format("its {} is {}; make it {}", key, value.shown, wanted));
}

class SettingsListener final : public JsonListener {
 public:
  ModelJson json;

  void on_open(JsonPath path) override { slot_of(path); }

  void on_scalar(JsonPath path, const JsonScalar& value) override {
    using Kind = JsonScalar::Kind;
    if (path.size() == 2 && path[0] == "weight_map") {
      count();
      json.weight_map[path[1]] = value.text;
      return;
    }
    const bool is_item = path.size() > 1 && path.back().empty();
    if (auto* const slot = slot_of(is_item ? path.first(path.size() - 1) : path)) {
      slot->resize(is_item ? slot->size() : 0);
      slot->push_back(
          {show_json(value),
           value.kind == Kind::string ? std::optional<std::string>(value.text) : std::nullopt,
           value.whole,
           value.kind == Kind::boolean ? std::optional(value.number > 0) : std::nullopt,
           value.kind == Kind::null});
    }
  }

 private:
  std::vector<Settings::Value>* slot_of(JsonPath path) {
    const bool is_nested = path.size() == 2 && path[0] == "text_config";
    if (path.size() != 1 && !is_nested) {
      return nullptr;
    }
    count();
    return &(is_nested ? json.text_config : json.top).values[path.back()];
  }

  void count() {
    if (++entries_ > kMaxTensors) {
      throw InputError(fmt::format(
          "it is past the limit of {} entries; give a config.json or a checkpoint's index",
          kMaxTensors));
    }
  }

  std::uint64_t entries_ = 0;
};

}  // namespace

const Settings::Value* Settings::find(const std::string& key) const {
  const auto found = values.find(key);
  return found == values.end() || found->second.empty() || found->second.front().is_null
             ? nullptr
             : &found->second.front();
}

std::optional<std::string> Settings::text(const std::string& key) const {
  const Value* const value = find(key);
  if (value != nullptr && !value->text) {
    refuse_setting(key, *value, "a string");
  }
  return value == nullptr ? std::nullopt : value->text;
}

std::optional<bool> Settings::truth(const std::string& key) const {
  const Value* const value = find(key);
  if (value != nullptr && !value->truth) {
    refuse_setting(key, *value, "true or false");
  }
  return value == nullptr ? std::nullopt : value->truth;
}

std::optional<std::uint64_t> Settings::dimension(const std::string& key) const {
  const Value* const value = find(key);
  if (value == nullptr) {
    return std::nullopt;
  }
  // So that the product of two cannot overflow.
  if (value->whole.value_or(0) == 0 || *value->whole > INT_MAX || values.at(key).size() > 1) {
    refuse_setting(key, *value, fmt::format("one whole number from 1 to the limit of {}", INT_MAX));
  }
  return value->whole;
}

std::uint64_t Settings::required_dimension(const std::string& key) const {
  if (const auto found = dimension(key)) {
    return *found;
  }
  throw InputError(
      fmt::format("it has no {}; add that, or give the model's safetensors files", key));
}

std::set<std::uint64_t> Settings::numbers(const std::string& key) const {
  std::set<std::uint64_t> all;
  for (const Value& value : find(key) == nullptr ? std::vector<Value>() : values.at(key)) {
    if (!value.whole) {
      refuse_setting(key, value, "a list of whole numbers");
    }
    all.insert(*value.whole);
  }
  return all;
}

ModelJson read_model_json(std::string text) {
  SettingsListener listener;
  scan_json(std::move(text), listener);
  return std::move(listener.json);
}

}  // namespace collbench
