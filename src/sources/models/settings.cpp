#include "collbench/sources/models/settings.hpp"

#include <fmt/format.h>

#include <climits>

#include "collbench/base/text.hpp"

namespace collbench {
namespace {

// The items of a setting that is a list, or else the setting itself. An object counts as missing,
// since a multimodal config may have one with a value for each of its models.
std::span<const Json> values_of(const Json& settings, std::string_view key) {
  const Json& value = member_of(settings, key);
  return value.IsArray() || value.IsObject() || value.IsNull() ? items_of(value)
                                                               : std::span(&value, 1);
}

void require_setting(bool is_right, const Json& settings, std::string_view key,
                     const char* wanted) {
  if (!is_right) {
    throw InputError(fmt::format("its {} is {:.200}; make it {}", key,
                                 readable(json_text(member_of(settings, key))), wanted));
  }
}

}  // namespace

std::optional<std::string> Settings::text(std::string_view key) const {
  const auto values = values_of(json, key);
  require_setting(values.empty() || values[0].IsString(), json, key, "a string");
  return values.empty() ? std::nullopt : std::optional<std::string>(string_of(values[0]));
}

std::optional<bool> Settings::flag(std::string_view key) const {
  const auto values = values_of(json, key);
  require_setting(values.empty() || values[0].IsBool(), json, key, "true or false");
  return values.empty() ? std::nullopt : std::optional(values[0].GetBool());
}

// The limit keeps the product of two dimensions from overflowing.
std::optional<std::uint64_t> Settings::dimension(std::string_view key) const {
  const auto values = values_of(json, key);
  const auto number = values.size() == 1 ? whole_number(values[0]) : std::nullopt;
  require_setting(values.empty() || (number > 0 && number <= INT_MAX), json, key,
                  "one whole number from 1 to the limit of 2147483647");
  return number;
}

std::uint64_t Settings::required_dimension(std::string_view key) const {
  if (const auto found = dimension(key)) {
    return *found;
  }
  throw InputError(
      fmt::format("it has no {}; add that, or give the model's safetensors files", key));
}

std::set<std::uint64_t> Settings::numbers(std::string_view key) const {
  std::set<std::uint64_t> all;
  for (const Json& value : values_of(json, key)) {
    require_setting(whole_number(value).has_value(), json, key, "a list of whole numbers");
    all.insert(whole_number(value).value_or(0));
  }
  return all;
}

}  // namespace collbench
