#include "collbench/measure/runner.hpp"

#include <fmt/format.h>

#include "collbench/measure/stopping.hpp"
#include "collbench/plan/stopwatch.hpp"
#include "collbench/results/statistics.hpp"
#include "collbench/workload/errors.hpp"

namespace collbench {

CaseResult Runner::run(const Case& spec) {
  const auto range = timeline_.case_range(name_of(spec.id), spec.id.bytes);
  CaseResult result{.id = spec.id};
  try {
    prepare(spec);
    result.measurement = measure();
  } catch (const CaseFailure& failure) {
    result.failure = {failure.what(), failure.wrong()};
  }
  executable_.reset();
  return result;
}

void Runner::prepare(const Case& spec) {
  {
    const auto range = timeline_.range(Phase::construct);
    workload_ = workload_of(spec);
    plan_ = make_plan(workload_, spec.strategy, world_.member());
  }
  allocate();
  const auto range = timeline_.range(Phase::construct);
  executable_->construct();
}

void Runner::allocate() {
  const auto range = timeline_.range(Phase::allocate);
  const auto fail_together = [&](const std::optional<std::string>& own) {
    const std::string who = world_.who(world_.rank());
    if (const auto first = world_.first_message(own ? who + " " + *own : own)) {
      throw CaseFailure(fmt::format("does not fit in memory: {}; use smaller sizes", *first));
    }
  };
  // Ranks on a host draw on the same memory: all have freed the last case's before any looks, and
  // all look before any takes.
  world_.barrier();
  std::optional<std::string> problem;
  if (const std::uint64_t free = backend_.free_bytes(); memory_bytes(plan_) > free) {
    problem = fmt::format("needs {} bytes and has {} available", memory_bytes(plan_), free);
  }
  fail_together(problem);
  try {
    executable_ = backend_.allocate(plan_);
  } catch (const OutOfMemory& error) {
    problem = error.what();
  }
  fail_together(problem);
}

Measurement Runner::measure() {
  Validator validator(workload_, plan_, *executable_, world_);
  const double first_us = world_.max(fresh_batch(validator, "the first launch").elapsed_us);
  for (std::uint64_t check = 1; check < schedule_.checks; ++check) {
    fresh_batch(validator, "a launch before the timed repeats");
  }
  {
    const auto range = timeline_.range(Phase::warmup);
    for (std::uint64_t warmup = 0; warmup < schedule_.warmups; ++warmup) {
      one_batch();
    }
  }
  Measurement measurement = timed_repeats();
  if (schedule_.checks > 0 && is_repeatable(workload_)) {
    const auto range = timeline_.range(Phase::validate);
    validator.check("the last timed repeat");
  }
  for (std::uint64_t check = 0; check < schedule_.checks; ++check) {
    fresh_batch(validator, "a launch that followed the timed repeats");
  }
  measurement.first_us = first_us;
  measurement.checked = schedule_.checks > 0;
  return measurement;
}

// Repeats come in rounds. Ranks compare times only between rounds, and so reach the same decision.
Measurement Runner::timed_repeats() {
  std::vector<double> own_us;
  std::vector<double> launch_us;
  std::vector<double> slowest_us;
  if (schedule_.profile) {
    backend_.start_profiler();
  }
  {
    const auto measure_range = timeline_.range(Phase::measure);
    const Stopwatch spent;
    while (const auto round =
               next_round(schedule_, slowest_us, world_.max(spent.elapsed_seconds()))) {
      const std::size_t first = own_us.size();
      own_us.resize(first + round);
      launch_us.resize(first + round);
      for (std::size_t repeat = first; repeat < own_us.size(); ++repeat) {
        const auto range = timeline_.range(Phase::repeat, repeat);
        const Timing timing = one_batch();
        own_us[repeat] = timing.elapsed_us;
        launch_us[repeat] = timing.launch_us;
      }
      slowest_us.insert(slowest_us.end(), own_us.end() - static_cast<std::ptrdiff_t>(round),
                        own_us.end());
      world_.max_each(std::span(slowest_us).last(round));
    }
  }
  if (schedule_.profile) {
    backend_.stop_profiler();
  }
  world_.max_each(launch_us);
  return {.samples_us = std::move(slowest_us),
          .rank_median_us = world_.gather(median(own_us)),
          .launch_us = median(launch_us)};
}

Timing Runner::one_batch() {
  executable_->reset();
  world_.barrier();
  {
    const auto range = timeline_.range(Phase::launch);
    executable_->launch();
  }
  const auto range = timeline_.range(Phase::wait);
  return executable_->wait();
}

// The same batch as any other, on new data.
Timing Runner::fresh_batch(Validator& validator, std::string_view launch) {
  const auto range = timeline_.range(schedule_.checks > 0 ? Phase::validate : Phase::warmup);
  validator.fill(++seed_);
  const Timing timing = one_batch();
  if (schedule_.checks > 0) {
    validator.check(launch);
  }
  return timing;
}

}  // namespace collbench
