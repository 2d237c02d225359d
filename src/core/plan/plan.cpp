#include "collbench/core/plan/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "collbench/base/errors.hpp"
#include "collbench/core/plan/placer.hpp"
#include "collbench/core/plan/units.hpp"

namespace collbench {
namespace {

void add_steps(Plan& plan, std::size_t lane, Pending pending) {
  if (!pending.before.segments.empty()) {
    plan.steps.push_back({lane, std::move(pending.before)});
  }
  if (!pending.launch.calls.empty()) {
    plan.steps.push_back({lane, std::move(pending.launch)});
  }
  if (!pending.after.segments.empty()) {
    plan.steps.push_back({lane, std::move(pending.after)});
  }
}

// Where each lane's staging area starts, and then where the last one ends. A lane's launches run
// one after another, so they all use the same area.
std::vector<std::uint64_t> staging_starts(const std::vector<Unit>& units, bool grouped,
                                          std::size_t lanes, const Placer& placer) {
  std::vector<std::uint64_t> starts(lanes + 1);
  for (const Unit& unit : units) {
    if (unit.packed) {
      std::uint64_t& largest = starts[unit.lane + 1];
      std::uint64_t end = grouped ? largest : 0;
      placer.stage(unit, end);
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
    throw InputError(
        fmt::format("{} fixed addresses, so it cannot follow --alloc per-repeat; drop one of them",
                    strategy.recorded ? "--graph replays" : "--register needs"));
  }
  const std::vector<Unit> units = units_of(workload, strategy, member.ranks);
  Plan plan{.member = member,
            .tensors = std::vector<TensorViews>(workload.operations.size()),
            .streams = std::clamp<std::size_t>(units.size(), 1, strategy.lanes),
            .recorded = strategy.recorded,
            .batches_per_graph = strategy.batches_per_graph,
            .registration = workload.registration,
            .may_garble = workload.may_garble};
  for (std::size_t stream = 1; stream < plan.streams; ++stream) {
    plan.lanes.push_back({stream});
  }
  Placer placer(plan, workload, rules);
  const std::vector<std::uint64_t> starts =
      staging_starts(units, strategy.grouped, plan.streams, placer);
  plan.staging_bytes = starts.back();
  plan.buffers = {Buffer{plan.staging_bytes}};

  std::vector<std::uint64_t> next = starts;
  std::vector<Pending> pending(plan.streams);
  for (const Unit& unit : units) {
    unit.packed ? placer.pack(unit, next[unit.lane], pending[unit.lane])
                : placer.place(unit.tensors.front(), pending[unit.lane]);
    if (!strategy.grouped) {
      add_steps(plan, unit.lane, std::exchange(pending[unit.lane], {}));
      next[unit.lane] = starts[unit.lane];
    }
  }
  for (std::size_t lane = 0; lane < plan.streams; ++lane) {
    add_steps(plan, lane, std::move(pending[lane]));
  }
  return plan;
}

std::uint64_t memory_bytes(const Plan& plan) {
  return std::accumulate(plan.buffers.begin(), plan.buffers.end(), std::uint64_t{0},
                         [](std::uint64_t sum, const Buffer& each) { return sum + each.bytes; });
}

std::vector<StepRange> issued_ranges(const Plan& plan) {
  if (plan.script.empty()) {
    return {{0, plan.steps.size()}};
  }
  std::vector<StepRange> ranges;
  for (const Cue& cue : plan.script) {
    if (const auto* const issue = std::get_if<Issue>(&cue)) {
      ranges.push_back(issue->steps);
    }
  }
  return ranges;
}

std::size_t count_calls(const Plan& plan) {
  std::size_t calls = 0;
  for_each_call(plan, [&](const Call& /*call*/) { ++calls; });
  return calls;
}

}  // namespace collbench
