#include "collbench/core/plan/step_fusion.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <tuple>
#include <utility>

namespace collbench {
namespace {

// Consecutive transfers of one rank: a run, or a single transfer that is in none.
using Stretch = std::span<const Transfer>;

// A collective's group, and the number of earlier calls on that group. Every member has the same
// key for it. Sends and receives all have the empty key.
using CallKey = std::pair<std::vector<int>, std::size_t>;

std::vector<int> members_of(const Operation& call) {
  return call.group ? *call.group : std::vector<int>();
}

std::vector<CallKey> call_keys(const TrainingStep& step, int rank) {
  std::map<std::vector<int>, std::size_t> calls_so_far;
  return mapped(step.transfers_of(rank), [&](const Transfer& transfer) {
    const std::vector<Operation>& calls = step.batches[transfer.batch].workload.operations;
    if (describe(calls.front().collective).has_peer) {
      return CallKey();
    }
    std::size_t& count = calls_so_far[members_of(calls.front())];
    return CallKey(members_of(calls.front()), std::exchange(count, count + calls.size()));
  });
}

// Calls of different kinds stay apart, or the breakdown could not give each kind its time.
bool can_share_a_run(const TrainingStep& step, const Transfer& one, const Transfer& other) {
  const auto is_plain_call = [&](const Transfer& transfer) {
    const Batch& batch = step.batches[transfer.batch];
    return batch.workload.operations.size() == 1 && !batch.call.size.is_uneven() &&
           !describe(batch.call.collective).has_peer;
  };
  const auto traits = [&](const Transfer& transfer) {
    const Operation& call = step.call_of(transfer);
    return std::tuple(call.collective, call.dtype, call.reduction, call.root, members_of(call),
                      step.rows[transfer.row].group_kind);
  };
  return is_plain_call(one) && is_plain_call(other) && traits(one) == traits(other);
}

// By rank. If the ranks do not differ, rank 0 stands for all.
std::vector<std::vector<Stretch>> stretches_of(const TrainingStep& step, int ranks) {
  const std::vector<int> distinct_ranks = numbers_below(step.ranks_differ() ? ranks : 1);
  std::set<CallKey> starts;  // The calls that some member cannot join to the call before.
  for (const int rank : distinct_ranks) {
    const Stretch all = step.transfers_of(rank);
    const std::vector<CallKey> keys = call_keys(step, rank);
    for (std::size_t place = 0; place < all.size(); ++place) {
      if (place == 0 || !can_share_a_run(step, all[place - 1], all[place])) {
        starts.insert(keys[place]);
      }
    }
  }
  return mapped(distinct_ranks, [&](int rank) {
    const Stretch all = step.transfers_of(rank);
    const std::vector<CallKey> keys = call_keys(step, rank);
    std::vector<Stretch> stretches;
    for (std::size_t first = 0, end = 1; end <= all.size(); ++end) {
      if (end == all.size() || starts.contains(keys[end])) {
        stretches.push_back(all.first(end).subspan(std::exchange(first, end)));
      }
    }
    return stretches;
  });
}

Workload run_of(const TrainingStep& step, Stretch stretch) {
  return {mapped(stretch, [&](const Transfer& transfer) { return step.call_of(transfer); })};
}

void issue_fused(StepBuilder& builder, const TrainingStep& step,
                 const std::vector<Stretch>& stretches, const Strategy& strategy, int ranks) {
  struct Planned {
    const StepRow* row;
    std::vector<Operation> calls;
    Copies copies;
  };
  std::vector<Planned> launches;
  for (const Stretch stretch : stretches) {
    const StepRow* const row = &step.rows[stretch.front().row];
    if (stretch.size() == 1) {
      const Batch& batch = step.batches[stretch.front().batch];
      launches.push_back({row, batch.workload.operations, batch.copies});
      continue;
    }
    const Workload run = run_of(step, stretch);
    for (const CallTensors& launch : launches_of_run(run, strategy, ranks)) {
      launches.push_back(
          {row, mapped(launch.tensors, [&](std::size_t tensor) { return run.operations[tensor]; }),
           launch.packed ? Copies::in_and_out : Copies::none});
    }
  }
  for (std::size_t number = 0; number < launches.size(); ++number) {
    Planned& each = launches[number];
    builder.spread_compute(number, launches.size());
    builder.issue(each.row->phase, std::move(each.calls), each.copies, each.row->group_kind);
  }
}

}  // namespace

std::vector<Workload> fusible_runs(const TrainingStep& step, int ranks) {
  std::vector<Workload> runs;
  int rank = 0;
  for (const std::vector<Stretch>& own : stretches_of(step, ranks)) {
    for (const Stretch stretch : own) {
      const auto& group = step.call_of(stretch.front()).group;
      if (stretch.size() > 1 && rank == (group ? std::ranges::min(*group) : 0)) {
        runs.push_back(run_of(step, stretch));
      }
    }
    ++rank;
  }
  return runs;
}

std::vector<CallTensors> launches_of_run(const Workload& run, const Strategy& strategy, int ranks) {
  std::vector<CallTensors> launches;
  for (CallTensors& call : tensors_by_call(run, strategy, ranks)) {
    // Packing a tensor alone would save no call.
    call.packed = call.packed && call.tensors.size() > 1;
    if (strategy.grouped && !call.packed && !launches.empty() && !launches.back().packed) {
      append(launches.back().tensors, call.tensors);
    } else {
      launches.push_back(std::move(call));
    }
  }
  // A hybrid's only small tensor has come first. Back in its place, the launch equals grouped's.
  std::ranges::sort(launches.back().tensors);
  return launches;
}

TrainingStep fuse_runs(const TrainingStep& step, const Strategy& strategy, int ranks) {
  StepBuilder builder;
  std::optional<int> shown_rank;
  int rank = 0;
  for (const std::vector<Stretch>& own : stretches_of(step, ranks)) {
    issue_fused(builder, step, own, strategy, ranks);
    if (step.ranks_differ()) {
      // The same rank must stand for the step under every strategy, since it gives the case's type.
      shown_rank = !shown_rank && step.transfers_of(rank) == step.transfers ? rank : shown_rank;
      builder.finish_rank(rank++);
    }
  }
  return builder.build(ranks, shown_rank);
}

}  // namespace collbench
