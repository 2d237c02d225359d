#pragma once

#include <set>

#include "collbench/base/json.hpp"

namespace collbench {

// An object of a Hugging Face config.json. The getters return nothing for a setting that is missing
// or null, and throw InputError for one of the wrong kind.
struct Settings {
  const Json& json;

  bool has(std::string_view key) const { return find_member(json, key) != nullptr; }

  std::optional<std::string> text(std::string_view key) const;  // Of a list, its first string.
  std::optional<bool> flag(std::string_view key) const;
  std::optional<std::uint64_t> dimension(std::string_view key) const;
  std::uint64_t required_dimension(std::string_view key) const;
  std::set<std::uint64_t> numbers(std::string_view key) const;
};

}  // namespace collbench
