#include "collbench/core/plan/plan.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "collbench/base/errors.hpp"
#include "collbench/core/plan/call_tensors.hpp"
#include "collbench/core/plan/placer.hpp"

namespace collbench {
namespace {

void add_actions(Plan& plan, std::size_t lane, PendingLaunch pending) {
  if (!pending.before.segments.empty()) {
    plan.actions.push_back({lane, std::move(pending.before)});
  }
  if (!pending.launch.calls.empty()) {
    plan.actions.push_back({lane, std::move(pending.launch)});
  }
  if (!pending.after.segments.empty()) {
    plan.actions.push_back({lane, std::move(pending.after)});
  }
}

// Where each lane's staging area starts, and then where the last one ends. A lane's launches run
// one after another, so they all use the same area.
std::vector<std::uint64_t> staging_starts(const std::vector<CallTensors>& calls, bool grouped,
                                          std::size_t lanes, const Placer& placer) {
  std::vector<std::uint64_t> starts(lanes + 1);
  for (const CallTensors& call : calls) {
    if (call.packed) {
      std::uint64_t& largest = starts[call.lane + 1];
      std::uint64_t end = grouped ? largest : 0;
      placer.stage(call, end);
      largest = std::max(largest, end);
    }
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

}  // namespace

Plan make_plan(const Workload& workload, const Strategy& strategy, Member member,
               BufferRules rules) {
  if (workload.allocation == Allocation::per_repeat &&
      (strategy.recorded || workload.registration != Registration::none)) {
    throw InputError("{} fixed addresses, so it cannot follow --alloc per-repeat; drop one of them",
                     strategy.recorded ? "--graph replays" : "--register needs");
  }
  const std::vector<CallTensors> calls = tensors_by_call(workload, strategy, member.ranks);
  Plan plan{.member = member,
            .tensors = std::vector<TensorViews>(workload.operations.size()),
            .streams = std::clamp<std::size_t>(calls.size(), 1, strategy.lanes),
            .recorded = strategy.recorded,
            .batches_per_graph = strategy.batches_per_graph,
            .registration = workload.registration,
            .may_garble = workload.may_garble};
  for (std::size_t stream = 1; stream < plan.streams; ++stream) {
    plan.lanes.push_back({stream});
  }
  Placer placer(plan, workload, rules);
  const std::vector<std::uint64_t> starts =
      staging_starts(calls, strategy.grouped, plan.streams, placer);
  plan.staging_bytes = starts.back();
  plan.buffers = {Buffer{plan.staging_bytes}};

  std::vector<std::uint64_t> next = starts;
  std::vector<PendingLaunch> pending(plan.streams);
  plan.actions.reserve(strategy.grouped ? 0 : calls.size());
  pending.front().launch.calls.reserve(strategy.grouped ? calls.size() / plan.streams : 0);
  for (const CallTensors& call : calls) {
    call.packed ? placer.pack(call, next[call.lane], pending[call.lane])
                : placer.place(call.tensors.front(), pending[call.lane]);
    if (!strategy.grouped) {
      add_actions(plan, call.lane, std::exchange(pending[call.lane], {}));
      next[call.lane] = starts[call.lane];
    }
  }
  for (std::size_t lane = 0; lane < plan.streams; ++lane) {
    add_actions(plan, lane, std::move(pending[lane]));
  }
  return plan;
}

std::uint64_t memory_bytes(const Plan& plan) {
  return sum_of(plan.buffers, &Buffer::bytes);
}

std::vector<ActionRange> issued_ranges(const Plan& plan) {
  if (plan.script.empty()) {
    return {{0, plan.actions.size()}};
  }
  std::vector<ActionRange> ranges;
  for (const Instruction& instruction : plan.script) {
    if (const auto* const issue = std::get_if<Issue>(&instruction)) {
      ranges.push_back(issue->actions);
    }
  }
  return ranges;
}

}  // namespace collbench
