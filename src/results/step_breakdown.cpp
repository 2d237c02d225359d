#include "collbench/results/step_breakdown.hpp"

#include "collbench/base/text.hpp"
#include "collbench/results/columns.hpp"

namespace collbench {
namespace {

using ShareLabel = std::string StepShare::*;

void add_to(StepShare& sum, const StepShare& share) {
  sum.calls += share.calls;
  sum.bytes += share.bytes;
  sum.bus_bytes += share.bus_bytes;
  sum.time_us += share.time_us;
  sum.copy_us += share.copy_us;
}

// One total for each value of that label, in the order in which they first appear.
std::vector<StepShare> totals_by(ShareLabel label, const std::vector<StepShare>& shares) {
  std::vector<StepShare> totals;
  for (const StepShare& share : shares) {
    if (!(share.*label).empty()) {
      const auto found = std::ranges::find(totals, share.*label, label);
      StepShare& total = found == totals.end() ? totals.emplace_back() : *found;
      total.*label = share.*label;
      add_to(total, share);
    }
  }
  return totals;
}

}  // namespace

void add_breakdown(CaseDetails& details, std::vector<BreakdownRow> rows) {
  std::ranges::stable_sort(rows, {}, &BreakdownRow::phase);
  for (const BreakdownRow& row : rows) {
    details.breakdown.push_back({std::string(name_of(row.phase)), row.group,
                                 std::string(describe(row.collective).name),
                                 std::string(info(row.dtype).name), row.size, row.calls, row.bytes,
                                 row.bus_bytes, row.call_us + row.copy_us, row.copy_us});
  }
  details.phases = totals_by(&StepShare::phase, details.breakdown);
  details.group_kinds = totals_by(&StepShare::group, details.breakdown);
  std::ranges::stable_sort(details.group_kinds, std::greater{}, &StepShare::time_us);
  std::ranges::stable_sort(details.breakdown, std::greater{}, &StepShare::time_us);
}

std::string call_text(const StepShare& share) {
  return share.collective.empty()
             ? ""
             : fmt::format("{} {} {}", share.collective, share.dtype, share.size);
}

std::string breakdown_text(const CaseRecord& step, TimeUnit unit) {
  constexpr std::size_t kMostRowsUnderATotal = 8;
  const CaseDetails& details = step.details();
  const double step_us = step.communication_us();
  std::vector<Cells> rows{{details.overlap ? "the communication alone" : "where the time goes",
                           "calls", "bytes", unit.heading("time"), "share", unit.heading("copying"),
                           "busbw GB/s"}};
  const auto add = [&](std::string label, const StepShare& share) {
    rows.push_back(
        {std::move(label), std::to_string(share.calls), std::to_string(share.bytes),
         unit.figure(share.time_us),
         step_us > 0 ? fmt::format("{:.1f}%", 100 * share.time_us / step_us) : kUndefined,
         share.copy_us > 0 ? unit.figure(share.copy_us) : kUndefined,
         figure(share.bus_bandwidth())});
  };
  const bool by_group = !details.group_kinds.empty();
  const ShareLabel label = by_group ? &StepShare::group : &StepShare::phase;
  for (const StepShare& total : by_group ? details.group_kinds : details.phases) {
    add(by_group ? total.group : as_words(total.phase), total);
    StepShare rest;
    std::size_t count = 0;
    for (const StepShare& share : details.breakdown) {
      if (share.*label == total.*label && ++count > kMostRowsUnderATotal) {
        add_to(rest, share);
      } else if (share.*label == total.*label) {
        const bool needs_phase = by_group && details.phases.size() > 1;
        add("  " + call_text(share) + (needs_phase ? ", " + as_words(share.phase) : ""), share);
      }
    }
    if (count > kMostRowsUnderATotal) {
      add("  " + count_of(count - kMostRowsUnderATotal, "other size"), rest);
    }
  }
  return "\n" + in_columns(rows, 1, "  ");
}

}  // namespace collbench
