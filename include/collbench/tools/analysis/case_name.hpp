#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "collbench/core/case/case_id.hpp"

namespace collbench {

// The parts of a name that say how a workload was timed, and how it was launched.
inline constexpr auto kTimingKeys = std::to_array<std::string_view>({"timing", "depth", "across"});
inline constexpr auto kLaunchKeys =
    std::to_array<std::string_view>({"strategy", "bucket", "pack_below", "streams", "graph"});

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

  bool is_step() const { return collective == kStepName; }
  bool is_link() const { return collective == kLinksName; }

  // The name without the layout, the strategy or the settings that have these keys.
  std::string without(std::span<const std::string_view> keys) const;
  std::string without(std::initializer_list<std::string_view> keys) const {
    return without(std::span(keys.begin(), keys.size()));
  }
  std::string workload() const { return without(kTimingKeys); }
};

std::optional<CaseName> parse_case_name(std::string_view name);

std::string_view key_of_setting(std::string_view setting);
bool has_key_in(std::string_view setting, std::span<const std::string_view> keys);

}  // namespace collbench
