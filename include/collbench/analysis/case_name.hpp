#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace collbench {

// A case's name in its parts. See docs/result-format.md.
struct CaseName {
  std::string collective;  // Also `step` or `links`.
  std::string layout;
  std::string dtype;
  std::string strategy;
  std::string placement;  // A step has none.
  std::string timing = "isolated";
  int ranks = 1;
  std::vector<std::string> settings;  // Each `key:value` after the ranks.

  // The name without the layout, the strategy or the settings that have these keys.
  std::string without(std::initializer_list<std::string_view> keys) const;
  // The name without what says how it was timed.
  std::string workload() const { return without({"timing", "depth", "across"}); }
};

std::optional<CaseName> parse_case_name(std::string_view name);

std::string_view key_of_setting(std::string_view setting);

}  // namespace collbench
