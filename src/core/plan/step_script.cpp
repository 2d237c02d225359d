#include "collbench/core/plan/step_script.hpp"

#include <cmath>
#include <optional>
#include <utility>

namespace collbench {
namespace {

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
  const std::size_t call = actions.first + (plan.actions[actions.first].calls().empty() ? 1 : 0);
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

// FSDP copies gathered parameters out where the compute waits for them, and gradients in before it
// goes on. The copies run on their call's stream here, and waits keep them just as exposed.
class CuedScript {
 public:
  CuedScript(Plan& plan, std::uint64_t slices)
      : plan_(plan), dealer_(slices), copies_out_(plan.streams) {}

  void add(const TrainingStep& step) {
    auto transfer = step.transfers_of(plan_.member.rank).begin();
    for (const Cue& cue : step.cues_by_rank.at(plan_.member.rank)) {
      if (const auto* const compute = std::get_if<ComputeShare>(&cue)) {
        if (const std::uint64_t slices = dealer_.take(compute->share); slices > 0) {
          plan_.script.emplace_back(Compute{slices});
        }
      } else if (!communicates(plan_)) {
        continue;
      } else if (const auto* const order = std::get_if<StreamWait>(&cue)) {
        wait(*order);
      } else {
        launch(step.batches[transfer->batch], stages_of(plan_, *transfer));
        ++transfer;
      }
    }
  }

 private:
  void issue(ActionRange actions, std::size_t stream) {
    if (actions.first < actions.end) {
      plan_.script.emplace_back(Issue{actions, stream});
    }
  }

  void launch(const Batch& batch, Stages stages) {
    const std::size_t stream = batch.stream;
    issue(std::exchange(copies_out_[stream], {}), stream);
    issue(stages.copy_in, stream);
    if (batch.copies == Copies::in) {
      wait({kComputeStream, stream});
    }
    issue(stages.call, stream);
    if (batch.copies == Copies::none) {
      return issue(stages.copy_out, stream);
    }
    copies_out_[stream] = stages.copy_out;
  }

  void wait(StreamWait order) {
    // A stream that no batch uses does not exist.
    const auto exists = [&](std::size_t one) {
      return one < plan_.streams || one == kComputeStream;
    };
    if (!exists(order.waiter) || !exists(order.awaited)) {
      return;
    }
    if (order.waiter == kComputeStream) {
      if (const ActionRange due = std::exchange(copies_out_[order.awaited], {});
          due.first < due.end) {
        plan_.script.insert(plan_.script.end(),
                            {StreamWait{order.awaited, kComputeStream}, Issue{due, order.awaited}});
      }
    }
    plan_.script.emplace_back(order);
  }

  Plan& plan_;
  SliceDealer dealer_;
  std::vector<ActionRange> copies_out_;  // For each stream, that of its last call, until it is due.
};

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

void add_step_script(Plan& plan, const TrainingStep& step, std::uint64_t compute_slices) {
  if (!plan.computes) {
    return add_marked_script(plan, step);
  }
  if (!step.cues_by_rank.empty()) {
    return CuedScript(plan, compute_slices).add(step);
  }
  OverlapScript script(plan, compute_slices);
  for (const Transfer& transfer : step.transfers_of(plan.member.rank)) {
    script.add(transfer, step.rows[transfer.row].phase);
  }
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
