#include "collbench/core/plan/step_plan.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "collbench/core/plan/step_script.hpp"

namespace collbench {
namespace {

bool is_launch(const Action& action) {
  return std::holds_alternative<Launch>(action.work);
}

// The outputs stay where the call has put them.
void drop_copy_out(Plan& plan, const Batch& batch) {
  plan.actions.erase(std::ranges::find_if(plan.actions, is_launch) + 1, plan.actions.end());
  Address next = std::get<Launch>(plan.actions.back().work).calls.front().receive;
  for (std::size_t tensor = 0; tensor < plan.tensors.size(); ++tensor) {
    const Operation& operation = batch.workload.operations[tensor];
    plan.tensors[tensor].output = next;
    next = next + operation.bytes(operation.extents(plan.member).output);
  }
}

void move_addresses(Plan& plan, std::uint64_t bytes) {
  const auto move = [&](auto&... addresses) { ((addresses.offset += bytes), ...); };
  for (TensorViews& views : plan.tensors) {
    move(views.input, views.output);
  }
  for (Action& action : plan.actions) {
    if (auto* const launch = std::get_if<Launch>(&action.work)) {
      std::ranges::for_each(launch->calls, [&](Call& call) { move(call.send, call.receive); });
    } else {
      std::ranges::for_each(std::get<Copy>(action.work).segments,
                            [&](Segment& segment) { move(segment.from, segment.to); });
    }
  }
}

Lane lane_of(const Plan& plan, const Batch& batch) {
  return {plan.computes ? batch.stream : 0,
          batch.call.group ? *batch.call.group : std::vector<int>()};
}

// The batches of a stream all start at `start`, so it needs only the memory of the largest.
Part add_part(Plan& plan, const Batch& batch, std::uint64_t start, BufferRules rules) {
  const Member member = plan.member.rank == kEveryRank
                            ? Member{batch.call.root, batch.call.group_size(plan.member.ranks)}
                            : batch.call.place_of(plan.member);
  Plan own =
      make_plan(batch.workload, batch.copies == Copies::none ? kGrouped : kFlat, member, rules);
  if (batch.copies == Copies::in) {
    drop_copy_out(own, batch);
  }
  move_addresses(own, start);
  plan.buffers.front().bytes = std::max(plan.buffers.front().bytes, start + memory_bytes(own));
  plan.staging_bytes = std::max(plan.staging_bytes, own.staging_bytes);
  const auto lane = std::ranges::find(plan.lanes, lane_of(plan, batch)) - plan.lanes.begin();
  const std::size_t first = plan.actions.size();
  for (Action& action : own.actions) {
    plan.actions.push_back({static_cast<std::size_t>(lane), std::move(action.work)});
  }
  return {{first, plan.actions.size()}, std::move(own.tensors)};
}

// The parts of batches that this rank never issues stay empty.
void add_parts(Plan& plan, const TrainingStep& step, BufferRules rules) {
  const std::vector<std::size_t> used =
      plan.member.rank == kEveryRank
          ? numbers_below(step.batches.size())
          : mapped(step.transfers_of(plan.member.rank), &Transfer::batch);
  const std::set own(used.begin(), used.end());
  for (const Batch& batch : step.batches) {
    plan.streams = std::max(plan.streams, lane_of(plan, batch).stream + 1);
  }
  plan.lanes = mapped(numbers_below(plan.streams), [](std::size_t stream) { return Lane{stream}; });
  std::set<Lane> of_groups;
  for (const std::size_t batch : own) {
    if (step.batches[batch].call.group) {
      of_groups.insert(lane_of(plan, step.batches[batch]));
    }
  }
  append(plan.lanes, of_groups);
  plan.parts.resize(step.batches.size());
  for (std::size_t stream = 0; stream < plan.streams; ++stream) {
    const std::uint64_t start = plan.buffers.front().bytes;
    for (const std::size_t batch : own) {
      if (lane_of(plan, step.batches[batch]).stream == stream) {
        plan.parts[batch] = add_part(plan, step.batches[batch], start, rules);
      }
    }
  }
}

}  // namespace

Plan make_step_plan(const TrainingStep& step, Load load, Member member, BufferRules rules) {
  Plan plan{.member = member,
            .buffers = {Buffer()},
            .computes = load.compute_slices > 0,
            .how_to_shrink = "a narrower type or smaller buckets, or give a rank more memory"};
  if (load.communicates) {
    add_parts(plan, step, rules);
  }
  if (member.rank != kEveryRank) {
    add_step_script(plan, step, load.compute_slices);
  }
  return plan;
}

}  // namespace collbench
