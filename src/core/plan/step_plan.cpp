#include "collbench/core/plan/step_plan.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <set>
#include <utility>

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

// A transfer's actions: any copy in, the call, and any copy out.
struct Stages {
  ActionRange copy_in;
  ActionRange call;
  ActionRange copy_out;
};

// The half of --overlap that only computes has no parts.
bool communicates(const Plan& plan) {
  return !plan.parts.empty();
}

Stages stages_of(const Plan& plan, const Transfer& transfer) {
  if (!communicates(plan)) {
    return {};
  }
  const ActionRange actions = plan.parts[transfer.batch].actions;
  const std::size_t call = actions.first + (is_launch(plan.actions[actions.first]) ? 0 : 1);
  return {{actions.first, call}, {call, call + 1}, {call + 1, actions.end}};
}

// Visits the work of each of a transfer's stages, with the stage.
template <typename Visit>
void for_each_stage(const TrainingStep& step, const Transfer& transfer, Stages stages,
                    Visit visit) {
  const Copies copies = step.batches[transfer.batch].copies;
  if (copies == Copies::none) {
    return visit({transfer.row, false}, {stages.copy_in.first, stages.copy_out.end});
  }
  visit({transfer.row, true}, stages.copy_in);
  visit({transfer.row, false}, stages.call);
  if (copies == Copies::in_and_out) {
    visit({transfer.row, true}, stages.copy_out);
  }
}

// A run of equal calls needs only one mark, which matters because each mark costs a little time.
void add_marked_script(Plan& plan, const TrainingStep& step) {
  std::optional<MarkedWork> last;
  for (const Transfer& transfer : step.transfers_of(plan.member.rank)) {
    for_each_stage(step, transfer, stages_of(plan, transfer),
                   [&](MarkedWork work, ActionRange actions) {
                     if (std::exchange(last, work) == work) {
                       plan.script.pop_back();
                       --plan.marks;
                     }
                     plan.script.insert(plan.script.end(), {Issue{actions}, Mark()});
                     ++plan.marks;
                   });
  }
}

// Deals out a step's compute, rounded so that the parts add up to the whole.
class SliceDealer {
 public:
  explicit SliceDealer(std::uint64_t slices) : slices_(slices) {}

  std::uint64_t take(double share) {
    share_so_far_ += share;
    const auto due =
        static_cast<std::uint64_t>(std::round(share_so_far_ * static_cast<double>(slices_)));
    return due - std::exchange(slices_so_far_, due);
  }

 private:
  std::uint64_t slices_;
  std::uint64_t slices_so_far_ = 0;
  double share_so_far_ = 0;
};

void add_cued_script(Plan& plan, const TrainingStep& step, SliceDealer dealer) {
  auto transfer = step.transfers_of(plan.member.rank).begin();
  for (const Cue& cue : step.cues_by_rank.at(plan.member.rank)) {
    if (const auto* const compute = std::get_if<ComputeShare>(&cue)) {
      if (const std::uint64_t slices = dealer.take(compute->share); slices > 0) {
        plan.script.emplace_back(Compute{slices});
      }
    } else if (!communicates(plan)) {
      continue;
    } else if (const auto* const wait = std::get_if<StreamWait>(&cue)) {
      // A stream that no batch uses does not exist.
      const auto exists = [&](std::size_t one) {
        return one < plan.streams || one == kComputeStream;
      };
      if (exists(wait->waiter) && exists(wait->awaited)) {
        plan.script.emplace_back(*wait);
      }
    } else {
      const std::size_t batch = (transfer++)->batch;
      plan.script.emplace_back(Issue{plan.parts[batch].actions, step.batches[batch].stream});
    }
  }
}

// The frameworks copy gathered parameters out, and gradients in, on the stream that computes. Here
// those copies stay on the one lane, and waits on both sides keep them just as exposed.
class OverlapScript {
 public:
  OverlapScript(Plan& plan, std::uint64_t slices) : plan_(plan), dealer_(slices) {}

  void add(const Transfer& transfer, StepPhase phase) {
    const Stages stages = stages_of(plan_, transfer);
    const bool reduces = phase == StepPhase::gradient_reduction;
    const bool gathers = !reduces && phase != StepPhase::replay;
    const std::uint64_t before = dealer_.take(transfer.compute_before);
    const std::uint64_t beside = dealer_.take(transfer.compute_beside);
    if (before > 0) {
      wait_for_parameters();
      compute(before);
    }
    if (before > 0 || (reduces && transfer.follows_compute)) {
      wait_for_compute();
    }
    issue(reduces ? stages.copy_in : ActionRange());
    if (beside > 0) {
      wait_for_parameters();
    }
    issue(reduces ? stages.call : ActionRange{stages.copy_in.first, stages.call.end});
    // After the call, which must not queue behind the launches of a long compute.
    compute(beside);
    if (gathers) {
      wait_for_compute();
      has_new_parameters_ = true;
    }
    issue(stages.copy_out);
  }

 private:
  void issue(ActionRange actions) {
    if (actions.first < actions.end) {
      plan_.script.emplace_back(Issue{actions});
    }
  }

  void compute(std::uint64_t slices) {
    if (slices > 0) {
      plan_.script.emplace_back(Compute{slices});
      has_new_compute_ = true;
    }
  }

  void wait_for_compute() {
    if (std::exchange(has_new_compute_, false) && communicates(plan_)) {
      plan_.script.emplace_back(StreamWait{0, kComputeStream});
    }
  }

  void wait_for_parameters() {
    if (std::exchange(has_new_parameters_, false) && communicates(plan_)) {
      plan_.script.emplace_back(StreamWait{kComputeStream, 0});
    }
  }

  Plan& plan_;
  SliceDealer dealer_;
  bool has_new_compute_ = false;
  bool has_new_parameters_ = false;
};

}  // namespace

Plan make_step_plan(const TrainingStep& step, Load load, Member member, BufferRules rules) {
  Plan plan{.member = member,
            .buffers = {Buffer()},
            .computes = load.compute_slices > 0,
            .how_to_shrink = "a narrower type or smaller buckets, or give a rank more memory"};
  if (load.communicates) {
    add_parts(plan, step, rules);
  }
  if (member.rank == kEveryRank) {
    return plan;
  }
  if (!plan.computes) {
    add_marked_script(plan, step);
    return plan;
  }
  if (!step.cues_by_rank.empty()) {
    add_cued_script(plan, step, SliceDealer(load.compute_slices));
    return plan;
  }
  OverlapScript script(plan, load.compute_slices);
  for (const Transfer& transfer : step.transfers_of(member.rank)) {
    script.add(transfer, step.rows[transfer.row].phase);
  }
  return plan;
}

std::vector<MarkedWork> marked_work(const TrainingStep& step, int rank) {
  std::vector<MarkedWork> all;
  for (const Transfer& transfer : step.transfers_of(rank)) {
    for_each_stage(step, transfer, {}, [&](MarkedWork work, ActionRange /*actions*/) {
      if (all.empty() || all.back() != work) {
        all.push_back(work);
      }
    });
  }
  return all;
}

}  // namespace collbench
