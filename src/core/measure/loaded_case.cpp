#include "collbench/core/measure/loaded_case.hpp"

#include "collbench/core/measure/step_check.hpp"
#include "collbench/core/plan/stopwatch.hpp"

namespace collbench {

void LoadedCase::load(const Case& spec, bool wants_checks) {
  make_own_plan(spec);
  has_rules_ = !spec.library.empty();
  is_checked_ = wants_checks && !workload_.may_garble;
  {
    const auto range = timeline_.range(Phase::allocate);
    executable_ = workspace_.prepare(plan_);
  }
  const auto range = timeline_.range(Phase::construct);
  progress_.enter("the set-up of the case");
  executable_->construct();
  validator_.emplace(workload_, plan_.tensors, *executable_, group_);
}

void LoadedCase::make_own_plan(const Case& spec) {
  const auto range = timeline_.range(Phase::construct);
  progress_.enter("the planning of the case");
  plan_ = {};
  workload_ = workload_of(spec);
  is_repeatable_ = is_repeatable(workload_);
  step_ = &training_step_of(spec);
  if (group_.is_idle()) {
    workload_.operations.clear();
  }
  plan_ = group_.is_idle() ? make_plan(workload_, strategy_of(spec), group_.member())
                           : plan_of(spec, workload_, group_.member(), backend_.buffer_rules());
}

void LoadedCase::unload() {
  validator_.reset();
  executable_.reset();
}

void LoadedCase::line_up() {
  executable_->reset();
  progress_.reach(Point::barrier);
  group_.world().barrier();
  progress_.reach(Point::launch);
  executable_->line_up();
}

Timing LoadedCase::time_batches(std::uint64_t batches, Blocking blocking) {
  line_up();
  const Timing timing =
      blocking == Blocking::none ? launch_and_wait(batches) : launch_one_by_one(batches, blocking);
  progress_.reach(Point::none);
  const auto count = static_cast<double>(batches);
  return {timing.elapsed_us / count, timing.launch_us / count, timing.computing_us / count};
}

Timing LoadedCase::launch_and_wait(std::uint64_t batches) {
  {
    const auto range = timeline_.range(Phase::launch);
    executable_->launch(batches);
  }
  const auto range = timeline_.range(Phase::wait);
  progress_.reach(Point::wait);
  return executable_->wait();
}

Timing LoadedCase::launch_one_by_one(std::uint64_t batches, Blocking blocking) {
  Timing total;
  for (; batches > 0; --batches) {
    const Timing one = launch_and_wait(1);
    const Stopwatch in_barrier;
    if (blocking != Blocking::wait) {
      progress_.reach(Point::barrier);
      group_.world().barrier();
    }
    total.elapsed_us +=
        one.elapsed_us + (blocking == Blocking::barrier ? in_barrier.elapsed_us() : 0);
    total.launch_us += one.launch_us;
    progress_.reach(Point::launch);
  }
  return total;
}

std::vector<double> LoadedCase::mark_times() const {
  return plan_.marks > 0 ? executable_->mark_times() : std::vector<double>{};
}

Timing LoadedCase::launch_on_new_data(std::string_view launch) {
  const auto range = timeline_.range(is_checked_ ? Phase::validate : Phase::warmup);
  progress_.enter("a launch on new data");
  validator_->fill(++seed_);
  const Timing timing = time_batches(1);
  if (const auto why =
          has_rules_ ? group_.world().first_message(executable_->why_refused()) : std::nullopt) {
    throw CaseFailure({.reason = *why, .is_refusal = true});
  }
  if (is_checked_) {
    progress_.enter("the check of the data");
    require_right_data(validator_->check(), launch, group_.world());
    check_each_batch(*step_, plan_, *executable_, group_, seed_, launch);
  }
  return timing;
}

void LoadedCase::check_last_repeat() {
  if (is_checked_ && is_repeatable_) {
    const auto range = timeline_.range(Phase::validate);
    progress_.enter("the check of the data");
    require_right_data(validator_->check(), "the last timed repeat", group_.world());
  }
}

}  // namespace collbench
