#include "collbench/results/step_breakdown.hpp"

#include "collbench/base/text.hpp"
#include "collbench/results/columns.hpp"

namespace collbench {
namespace {

using ShareLabel = std::string StepShare::*;

StepShare total_of(std::span<const StepShare> shares) {
  return {.calls = sum_of(shares, &StepShare::calls),
          .bytes = sum_of(shares, &StepShare::bytes),
          .bus_bytes = sum_of(shares, &StepShare::bus_bytes),
          .time_us = sum_of(shares, &StepShare::time_us),
          .copy_us = sum_of(shares, &StepShare::copy_us),
          .hosts = std::ranges::max(shares, {}, &StepShare::hosts).hosts};
}

// One total for each value of that label, in the order in which they first appear.
std::vector<StepShare> totals_by(ShareLabel label, const std::vector<StepShare>& shares) {
  std::vector<StepShare> totals;
  for (const std::vector<StepShare>& alike : grouped_by(shares, label)) {
    if (!(alike.front().*label).empty()) {
      totals.emplace_back(total_of(alike)).*label = alike.front().*label;
    }
  }
  return totals;
}

std::string crossing_text(const std::vector<StepShare>& kinds) {
  const auto crossing = filtered(kinds, [](const StepShare& kind) { return kind.hosts > 1; });
  const auto inside = filtered(kinds, [](const StepShare& kind) { return kind.hosts == 1; });
  const auto spans = mapped(crossing, [](const StepShare& kind) {
    return fmt::format("{} ({} hosts)", kind.group, kind.hosts);
  });
  if (crossing.empty()) {
    return inside.empty() ? "" : "  no group crosses hosts\n";
  }
  return fmt::format("  across hosts: {}\n", fmt::join(spans, "; ")) +
         (inside.empty() ? ""
                         : fmt::format("  within a host: {}\n",
                                       fmt::join(mapped(inside, &StepShare::group), "; ")));
}

}  // namespace

void add_breakdown(CaseRecord& step, std::vector<StepShare> shares) {
  step.phases = totals_by(&StepShare::phase, shares);
  step.group_kinds = totals_by(&StepShare::group, shares);
  step.breakdown = std::move(shares);
  std::ranges::stable_sort(step.group_kinds, std::greater{}, &StepShare::time_us);
  std::ranges::stable_sort(step.breakdown, std::greater{}, &StepShare::time_us);
  for (const StepShare& phase : step.phases) {
    step.metrics.set_time(phase.phase, phase.time_us);
  }
  for (const StepShare& kind : step.phases.empty() ? step.group_kinds : std::vector<StepShare>()) {
    step.metrics.set_time(kind.group, kind.time_us);
  }
}

std::string call_text(const StepShare& share) {
  return share.collective.empty()
             ? ""
             : fmt::format("{} {} {}", share.collective, share.dtype, share.size);
}

std::string breakdown_text(const CaseRecord& step, TimeUnit unit) {
  constexpr std::size_t kMostRowsUnderATotal = 8;
  const double step_us = step.communication_us();
  std::vector<Cells> rows{
      {step.metrics["comm_us"] ? "the communication alone" : "where the time goes", "calls",
       "bytes", unit.heading("time"), "share", unit.heading("copying"), "busbw GB/s"}};
  const auto add = [&](std::string label, const StepShare& share) {
    rows.push_back(
        {std::move(label), std::to_string(share.calls), std::to_string(share.bytes),
         unit.figure(share.time_us),
         step_us > 0 ? fmt::format("{:.1f}%", 100 * share.time_us / step_us) : kUndefined,
         share.copy_us > 0 ? unit.figure(share.copy_us) : kUndefined,
         figure(share.bus_bandwidth())});
  };
  const bool by_group = !step.group_kinds.empty();
  const ShareLabel label = by_group ? &StepShare::group : &StepShare::phase;
  for (const StepShare& total : by_group ? step.group_kinds : step.phases) {
    add(by_group ? total.group : as_words(total.phase), total);
    const auto calls = filtered(step.breakdown,
                                [&](const StepShare& each) { return each.*label == total.*label; });
    const std::size_t shown = std::min(calls.size(), kMostRowsUnderATotal);
    for (const StepShare& share : std::span(calls).first(shown)) {
      const bool needs_phase = by_group && step.phases.size() > 1;
      add("  " + call_text(share) + (needs_phase ? ", " + as_words(share.phase) : ""), share);
    }
    if (const auto rest = std::span(calls).subspan(shown); !rest.empty()) {
      add("  " + count_of(rest.size(), "other size"), total_of(rest));
    }
  }
  return "\n" + in_columns(rows, 1, "  ") + crossing_text(step.group_kinds);
}

}  // namespace collbench
