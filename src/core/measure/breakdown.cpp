#include "collbench/core/measure/breakdown.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "collbench/core/plan/step_script.hpp"
#include "collbench/results/step_breakdown.hpp"

namespace collbench {
namespace {

// Totals for each row of a step's breakdown. They are vectors of doubles so that MPI can reduce
// them.
struct RowTotals {
  std::vector<double> calls;
  std::vector<double> call_us;
  std::vector<double> copy_us;
};

RowTotals own_totals(const std::vector<double>& samples_us, const TrainingStep& step,
                     std::span<const std::vector<double>> own_marks_us, const Group& group) {
  const std::vector<double> zeros(step.rows.size());
  RowTotals totals{zeros, zeros, zeros};
  if (group.is_idle() && step.ranks_differ()) {
    return totals;
  }
  for (const Transfer& transfer : step.transfers_of(group.rank())) {
    ++totals.calls[transfer.row];
  }
  std::vector<std::size_t> order = numbers_below(samples_us.size());
  std::ranges::stable_sort(order, {}, [&](std::size_t repeat) { return samples_us[repeat]; });
  const std::vector<MarkedWork> work = marked_work(step, group.rank());
  for (const std::size_t repeat : {order[(order.size() - 1) / 2], order[order.size() / 2]}) {
    std::vector<double> times_us =
        own_marks_us.empty() ? std::vector<double>(work.size()) : own_marks_us[repeat];
    if (!step.ranks_differ()) {
      // A call ends when the last rank ends it. On any one rank's clock, the wait for a slower rank
      // would be charged to the next call.
      group.world().max_each(times_us);
    }
    std::adjacent_difference(times_us.begin(), times_us.end(), times_us.begin());
    for (std::size_t mark = 0; mark < work.size(); ++mark) {
      (work[mark].is_copy ? totals.copy_us : totals.call_us)[work[mark].row] += times_us[mark] / 2;
    }
  }
  return totals;
}

// Gives every rank the rows of the rank that spent longest in each kind of group.
void take_slowest_of_each_kind(RowTotals& totals, const TrainingStep& step, const World& world) {
  const auto kind_of = [&](std::size_t row) { return step.rows[row].group_kind; };
  for (const auto& rows : grouped_by(numbers_below(step.rows.size()), kind_of)) {
    double calls = 0;
    double own_us = 0;
    for (const std::size_t row : rows) {
      calls += totals.calls[row];
      own_us += totals.call_us[row] + totals.copy_us[row];
    }
    const bool is_slowest = world.max(own_us) == own_us && calls > 0;
    if (world.first_rank(is_slowest) != world.rank()) {
      for (const std::size_t row : rows) {
        totals.calls[row] = totals.call_us[row] = totals.copy_us[row] = 0;
      }
    }
  }
  for (std::vector<double>* const column : {&totals.calls, &totals.call_us, &totals.copy_us}) {
    world.sum_each(*column);
  }
}

// For each row, the most hosts that any rank's call in it spans.
std::vector<double> hosts_of_rows(const TrainingStep& step, const Group& group) {
  std::vector<double> most(step.rows.size());
  if (!group.is_idle()) {
    const std::vector<int>& job_ranks = group.partition().groups.at(group.number());
    const auto hosts_of = [&](const Batch& batch) {
      std::vector<int> ranks = batch.call.group ? *batch.call.group : numbers_below(group.size());
      if (describe(batch.workload.operations.front().collective).has_peer) {
        ranks = mapped(batch.workload.operations, &Operation::root);
        ranks.push_back(group.rank());
      }
      const std::vector<int> hosts = mapped(ranks, [&](int rank) {
        const int job_rank = job_ranks.at(static_cast<std::size_t>(rank));
        return group.world().nodes().at(static_cast<std::size_t>(job_rank));
      });
      return static_cast<double>(std::set(hosts.begin(), hosts.end()).size());
    };
    std::set<std::pair<std::size_t, std::size_t>> seen;
    for (const Transfer& transfer : step.transfers_of(group.rank())) {
      if (!step.rows[transfer.row].group_kind.empty() &&
          seen.emplace(transfer.row, transfer.batch).second) {
        most[transfer.row] = std::max(most[transfer.row], hosts_of(step.batches[transfer.batch]));
      }
    }
  }
  group.world().max_each(most);
  return most;
}

}  // namespace

void measure_breakdown(CaseRecord& record, const TrainingStep& step,
                       std::span<const std::vector<double>> own_marks_us, const Group& group) {
  if (step.rows.empty() || !group.world().any(!own_marks_us.empty())) {
    return;
  }
  RowTotals totals = own_totals(record.samples_us, step, own_marks_us, group);
  take_slowest_of_each_kind(totals, step, group.world());
  const std::vector<double> hosts = hosts_of_rows(step, group);
  const int ranks = group.partition().group_size();
  std::vector<StepShare> shares;
  std::vector<std::size_t> rows = numbers_below(step.rows.size());
  std::ranges::stable_sort(rows, {}, [&](std::size_t row) { return step.rows[row].phase; });
  for (const std::size_t row : rows) {
    const Operation& call = step.rows[row].call;
    if (const auto calls = static_cast<std::uint64_t>(totals.calls[row]); calls > 0) {
      shares.push_back({.phase = std::string(name_of(step.rows[row].phase)),
                        .group = step.rows[row].group_kind,
                        .collective = std::string(describe(call.collective).name),
                        .dtype = std::string(info(call.dtype).name),
                        .size = call.size.largest(),
                        .calls = calls,
                        .bytes = calls * call.whole_bytes(ranks),
                        .bus_bytes = totals.calls[row] * call.bus_bytes(ranks),
                        .time_us = totals.call_us[row] + totals.copy_us[row],
                        .copy_us = totals.copy_us[row],
                        .hosts = static_cast<int>(hosts[row])});
    }
  }
  add_breakdown(record, std::move(shares));
  if (record.metrics["extra_bytes"]) {
    const double copy_us = sum_of(totals.copy_us);
    record.metrics.set("copy_pct",
                       copy_us > 0 ? 100 * std::min(1.0, copy_us / median(record.samples_us)) : 0);
  }
}

}  // namespace collbench
