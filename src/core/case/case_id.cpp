#include "collbench/core/case/case_id.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "collbench/base/text.hpp"

namespace collbench {
namespace {

// Released names leave these values out, so they can never change. Empty if the setting is off by
// default, or does not apply.
std::string_view default_setting(const CaseId& id, std::string_view key) {
  if (key == "op" || key == "root") {
    const Collective* const collective = collective_of(id);
    if (collective == nullptr) {
      return key == "op" && id.kind == CaseKind::step && !is_trace(id) ? "sum" : "";
    }
    return key == "op" ? (collective->reduces ? "sum" : "") : (collective->rooted ? "0" : "");
  }
  if (key == "depth" || key == "across") {
    const std::string_view timing = value_of(id.settings, "timing");
    return key == "depth" ? (timing == "pipelined" || timing == "nccl-tests" ? "20" : "1")
                          : (timing == "nccl-tests" || timing == "osu" ? "mean" : "max");
  }
  // A model's step has no default bucket: to DDP, a cap of 25M that is given differs from none.
  return key == "bucket" && id.strategy == kBucketed.name     ? "25M"
         : key == "pack_below" && id.strategy == kHybrid.name ? "256K"
         : key == "streams"                                   ? "1"
         : key == "alloc"                                     ? "once"
         : key == "register"                                  ? "none"
         : key == "timing"                                    ? "isolated"
                                                              : "";
}

}  // namespace

std::string_view name_of(TimingMethod method) {
  constexpr std::array<std::string_view, 4> kNames{"isolated", "pipelined", "nccl-tests", "osu"};
  return kNames.at(static_cast<std::size_t>(method));
}

std::string_view name_of(AcrossRanks across) {
  constexpr std::array<std::string_view, 4> kNames{"first", "mean", "min", "max"};
  return kNames.at(static_cast<std::size_t>(across));
}

Pacing usual_pacing(TimingMethod method) {
  const bool is_pipelined = method == TimingMethod::pipelined || method == TimingMethod::nccl_tests;
  const bool is_other_tools = method == TimingMethod::nccl_tests || method == TimingMethod::osu;
  return {method, is_pipelined ? kDefaultDepth : 1,
          is_other_tools ? AcrossRanks::mean : AcrossRanks::max};
}

std::string_view value_of(const KeyValues& list, std::string_view key) {
  const auto found = std::ranges::find(list, key, &KeyValues::value_type::first);
  return found == list.end() ? std::string_view() : found->second;
}

std::string_view CaseId::setting(std::string_view key) const {
  return is_default(key) ? default_setting(*this, key) : value_of(settings, key);
}

std::optional<std::uint64_t> CaseId::number(std::string_view key) const {
  const std::string_view text = setting(key);
  const auto digits = parse_digits(text);
  return digits || text.empty() ? digits : parse_size(text).amounts.front().value;
}

void CaseId::set(std::string_view key, std::string_view value) {
  if (!value.empty() && value != default_setting(*this, key)) {
    settings.emplace_back(key, value);
  }
}

std::string CaseId::axis_text(std::string_view key) const {
  const std::array members{&collective, &layout->name, &dtype, &strategy, &placement};
  const auto axis = static_cast<std::size_t>(std::ranges::find(kAxes, key) - kAxes.begin());
  if (axis < kMemberAxes) {
    return axis < members.size() ? *members.at(axis) : "ranks:" + std::to_string(ranks);
  }
  const std::string_view value = setting(key);
  return value.empty() ? "" : fmt::format("{}:{}", key, value);
}

const Collective* collective_of(const CaseId& id) {
  const auto found = std::ranges::find(collectives(), id.collective, &Collective::name);
  return found == collectives().end() ? nullptr : &*found;
}

bool is_trace(const CaseId& id) {
  return id.kind == CaseKind::step &&
         (id.strategy == kTraceStrategy ||
          std::ranges::count(kStrategies, id.strategy, &Strategy::name) > 0);
}

std::string name_of(const CaseId& id, std::span<const std::string_view> without) {
  std::string name;
  const auto add = [&](std::string_view key, const std::string& text) {
    if (!text.empty() && std::ranges::count(without, key) == 0) {
      name.append(name.empty() ? "" : "/").append(text);
    }
  };
  for (const std::string_view key : std::span(kAxes).first(kMemberAxes)) {
    add(key, id.axis_text(key));
  }
  for (const auto& [key, value] : id.settings) {
    add(key, fmt::format("{}:{}", key, value));
  }
  return name;
}

std::span<const std::string_view> launch_axes(const CaseId& id) {
  static constexpr auto kLaunch = std::to_array<std::string_view>(
      {"strategy", "pack_below", "streams", "bucket", "graph", "algo", "proto", "ctas"});
  // A model's strategy is its sharding, which changes the calls and not only their launch.
  return std::span(kLaunch).subspan(id.kind == CaseKind::step && !is_trace(id) ? 3 : 0);
}

int launch_choices(const CaseId& id) {
  if (is_trace(id)) {
    return id.strategy == kTraceStrategy ? 0 : 1;
  }
  const auto choice = [&](std::string_view key) { return id.is_default(key) ? 0 : 1; };
  return id.kind == CaseKind::step
             ? choice("bucket")
             : (id.strategy == kGrouped.name ? 0 : 1) + choice("streams") + choice("graph");
}

}  // namespace collbench
