#include "collbench/tools/analysis/case_name.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <span>

#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"

namespace collbench {

std::string_view key_of_setting(std::string_view setting) {
  return setting.substr(0, setting.find(':'));
}

bool has_key_in(std::string_view setting, std::span<const std::string_view> keys) {
  return std::ranges::find(keys, key_of_setting(setting)) != keys.end();
}

std::string CaseName::without(std::span<const std::string_view> keys) const {
  std::string name;
  const auto add = [&](std::string_view key, std::string_view part) {
    if (!part.empty() && std::ranges::find(keys, key) == keys.end()) {
      name.append(name.empty() ? "" : "/").append(part);
    }
  };
  add("collective", collective);
  add("layout", layout);
  add("dtype", dtype);
  add("strategy", strategy);
  add("placement", placement);
  add("ranks", fmt::format("ranks:{}", ranks));
  for (const std::string& setting : settings) {
    add(key_of_setting(setting), setting);
  }
  return name;
}

std::optional<CaseName> parse_case_name(std::string_view name) {
  constexpr std::string_view kRanks = "ranks:";
  const std::vector<std::string_view> parts = split(name, '/');
  const std::size_t ranks_at = parts.front() == kStepName ? 4 : 5;
  if (parts.size() <= ranks_at || !parts[ranks_at].starts_with(kRanks)) {
    return std::nullopt;
  }
  const std::uint64_t ranks = parse_digits(parts[ranks_at].substr(kRanks.size())).value_or(0);
  if (ranks == 0 || ranks > kMaxRanks) {
    return std::nullopt;
  }
  CaseName parsed{.collective = std::string(parts[0]),
                  .layout = std::string(parts[1]),
                  .dtype = std::string(parts[2]),
                  .strategy = std::string(parts[3]),
                  .placement = std::string(ranks_at == 5 ? parts[4] : ""),
                  .ranks = static_cast<int>(ranks)};
  for (const std::string_view setting : std::span(parts).subspan(ranks_at + 1)) {
    parsed.settings.emplace_back(setting);
    if (setting.starts_with("timing:")) {
      parsed.timing = setting.substr(setting.find(':') + 1);
    }
  }
  return parsed;
}

}  // namespace collbench
