#include "collbench/results/step_breakdown.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "collbench/base/text.hpp"
#include "collbench/results/columns.hpp"
#include "collbench/results/figure.hpp"
#include "collbench/results/overlap.hpp"

namespace collbench {
namespace {

StepShare share_of_row(const StepRow& row, int ranks, const BreakdownRow& time) {
  const std::uint64_t bytes = row.transfers * row.call.whole_bytes(ranks);
  const double factor = ranks == 1 ? 0 : describe(row.call.collective).bus_factor(ranks);
  return {row.phase,
          &row.call,
          row.transfers,
          bytes,
          static_cast<double>(bytes) * factor,
          time.call_us + time.copy_us,
          time.copy_us};
}

void add_to(StepShare& sum, const StepShare& share) {
  sum.collectives += share.collectives;
  sum.bytes += share.bytes;
  sum.bus_bytes += share.bus_bytes;
  sum.time_us += share.time_us;
  sum.copy_us += share.copy_us;
}

Cells cells_of(std::string label, const StepShare& share, double step_us) {
  return {std::move(label),
          std::to_string(share.collectives),
          std::to_string(share.bytes),
          figure(share.time_us),
          step_us > 0 ? fmt::format("{:.1f}%", 100 * share.time_us / step_us) : kUndefined,
          share.copy_us > 0 ? figure(share.copy_us) : kUndefined,
          figure(share.bus_bandwidth())};
}

}  // namespace

std::optional<double> StepShare::bus_bandwidth() const {
  return bus_bytes > 0 && time_us > 0 ? std::optional(bus_bytes / time_us / 1e3) : std::nullopt;
}

double bus_bytes_of(const TrainingStep& step, int ranks) {
  double total = 0;
  for (const StepRow& row : step.rows) {
    total += share_of_row(row, ranks, {}).bus_bytes;
  }
  return total;
}

std::vector<StepShare> shares_by_size(const CaseResult& result) {
  const std::vector<BreakdownRow>& times = result.measurement.value().breakdown;
  std::vector<StepShare> shares;
  for (std::size_t row = 0; row < times.size(); ++row) {
    shares.push_back(share_of_row(result.id.step->rows[row], result.id.ranks, times[row]));
  }
  std::ranges::stable_sort(shares, std::greater{}, &StepShare::time_us);
  return shares;
}

std::vector<StepShare> phases_of(const CaseResult& result) {
  std::vector<StepShare> phases;
  for (const StepShare& share : shares_by_size(result)) {
    auto phase = std::ranges::lower_bound(phases, share.phase, {}, &StepShare::phase);
    if (phase == phases.end() || phase->phase != share.phase) {
      phase = phases.insert(phase, {share.phase});
    }
    add_to(*phase, share);
  }
  return phases;
}

std::string breakdown_text(const CaseResult& result) {
  constexpr std::size_t kMostSizesInAPhase = 8;
  if (!result.id.step || !result.measurement) {
    return "";
  }
  const double step_us = communication_us(*result.measurement);
  const std::vector<StepShare> shares = shares_by_size(result);
  std::vector<Cells> rows{
      {result.measurement->overlap ? "the communication alone" : "where the time goes", "calls",
       "bytes", "time us", "share", "copying us", "busbw GB/s"}};
  for (const StepShare& phase : phases_of(result)) {
    const std::string name = as_words(name_of(phase.phase));
    rows.push_back(cells_of(name, phase, step_us));
    StepShare rest{phase.phase};
    std::size_t sizes = 0;
    for (const StepShare& share : shares) {
      if (share.phase == phase.phase && ++sizes > kMostSizesInAPhase) {
        add_to(rest, share);
      } else if (share.phase == phase.phase) {
        const Operation& call = *share.call;
        rows.push_back(cells_of(fmt::format("  {} {} {}", describe(call.collective).name,
                                            info(call.dtype).name, call.size.largest()),
                                share, step_us));
      }
    }
    if (sizes > kMostSizesInAPhase) {
      rows.push_back(cells_of(
          fmt::format("  {}", count_of(sizes - kMostSizesInAPhase, "other size")), rest, step_us));
    }
  }
  return fmt::format("\n{}", in_columns(rows, 1, "  "));
}

}  // namespace collbench
