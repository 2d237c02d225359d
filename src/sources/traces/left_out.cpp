#include <fmt/format.h>

#include "collbench/base/lists.hpp"
#include "collbench/sources/traces/trace.hpp"

namespace collbench {

void LeftOut::add(const std::string& reason, std::optional<double> bytes, std::uint64_t count) {
  constexpr std::size_t kMostReasons = 20;
  const bool has_room = tallies_.size() < kMostReasons || tallies_.contains(reason);
  Tally& tally = tallies_[has_room ? reason : "for other reasons"];
  tally.calls += count;
  if (bytes) {
    tally.bytes = tally.bytes.value_or(0) + *bytes;
  }
}

void LeftOut::add(const LeftOut& other) {
  for (const auto& [reason, tally] : other.tallies_) {
    add(reason, tally.bytes, tally.calls);
  }
}

std::vector<std::string> LeftOut::notes(double kept_bytes) const {
  const double all_bytes =
      kept_bytes + sum_of(tallies_, [](const auto& each) { return each.second.bytes.value_or(0); });
  return mapped(tallies_, [&](const auto& each) {
    const std::optional<double> bytes = each.second.bytes;
    const std::string share =
        !bytes        ? "an unknown share"
        : *bytes == 0 ? "0%"
                      : fmt::format("{:.3g}%", std::max(100 * *bytes / all_bytes, 1e-4));
    return fmt::format("left out {}: {} ({} of the bytes)", each.second.calls, each.first, share);
  });
}

std::vector<std::string> LeftOut::counts(std::string_view start) const {
  return mapped(tallies_, [&](const auto& each) {
    return fmt::format("{} {}: {}", start, each.second.calls, each.first);
  });
}

}  // namespace collbench
