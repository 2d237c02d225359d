#include "collbench/measure/runner.hpp"

#include <fmt/format.h>

#include "collbench/measure/across_ranks.hpp"
#include "collbench/measure/idle.hpp"
#include "collbench/measure/stopping.hpp"
#include "collbench/plan/stopwatch.hpp"
#include "collbench/results/statistics.hpp"
#include "collbench/workload/errors.hpp"

namespace collbench {

CaseResult Runner::run(const Case& spec) {
  const std::string name = name_of(spec.id);
  const auto range = timeline_.case_range(name, spec.id.bytes);
  watchdog_.emplace(schedule_.timeout,
                    fmt::format("collbench: error: {}: {} made no progress for {} s; a peer may be "
                                "stuck or unreachable, or the case needs a longer --timeout\n",
                                name, world_.who(world_.rank()), schedule_.timeout.count()));
  CaseResult result{.id = spec.id};
  try {
    prepare(spec);
    result.measurement = measure();
  } catch (const CaseFailure& failure) {
    result.failure = {failure.what(), failure.wrong()};
  }
  executable_.reset();
  watchdog_.reset();
  return result;
}

void Runner::prepare(const Case& spec) {
  {
    const auto range = timeline_.range(Phase::construct);
    workload_ = workload_of(spec);
    repeatable_ = is_repeatable(workload_);
    if (group_.is_idle()) {
      workload_.operations.clear();
    }
    plan_ = make_plan(workload_, spec.strategy, group_.member(), backend_.buffer_rules());
    pacing_ = spec.id.pacing;
    checks_ = workload_.may_garble ? 0 : schedule_.checks;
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
    executable_ = group_.is_idle() ? std::make_unique<IdleExecutable>() : backend_.allocate(plan_);
  } catch (const OutOfMemory& error) {
    problem = error.what();
  }
  fail_together(problem);
}

Measurement Runner::measure() {
  Validator validator(workload_, plan_, *executable_, group_);
  const double first_us = world_.max(fresh_batch(validator, "the first launch").elapsed_us);
  for (std::uint64_t check = 1; check < checks_; ++check) {
    fresh_batch(validator, "a launch before the timed repeats");
  }
  {
    const auto range = timeline_.range(Phase::warmup);
    for (std::uint64_t warmup = 0; warmup < schedule_.warmups; ++warmup) {
      timed_span(1);
    }
  }
  Measurement measurement = timed_repeats();
  if (checks_ > 0 && repeatable_) {
    const auto range = timeline_.range(Phase::validate);
    validator.check("the last timed repeat");
  }
  for (std::uint64_t check = 0; check < checks_; ++check) {
    fresh_batch(validator, "a launch that followed the timed repeats");
  }
  measurement.first_us = first_us;
  measurement.checked = checks_ > 0;
  return measurement;
}

// Repeats come in rounds. Ranks compare times only between rounds, and so reach the same decision.
Measurement Runner::timed_repeats() {
  std::vector<double> own_us;
  std::vector<double> launch_us;
  std::vector<double> samples_us;
  if (schedule_.profile) {
    backend_.start_profiler();
  }
  {
    const auto measure_range = timeline_.range(Phase::measure);
    const Stopwatch spent;
    while (const auto round =
               next_round(schedule_, samples_us, world_.max(spent.elapsed_seconds()))) {
      const std::size_t first = own_us.size();
      own_us.resize(first + round);
      launch_us.resize(first + round);
      for (std::size_t repeat = first; repeat < own_us.size(); ++repeat) {
        const auto range = timeline_.range(Phase::repeat, repeat);
        const Timing timing = timed_span(pacing_.depth);
        own_us[repeat] = timing.elapsed_us;
        launch_us[repeat] = timing.launch_us;
      }
      samples_us.insert(samples_us.end(), own_us.end() - static_cast<std::ptrdiff_t>(round),
                        own_us.end());
      combine(std::span(samples_us).last(round), pacing_.across, group_);
    }
  }
  if (schedule_.profile) {
    backend_.stop_profiler();
  }
  world_.max_each(launch_us);
  return {.samples_us = std::move(samples_us),
          .rank_median_us = rank_medians(own_us, group_),
          .group_median_us = group_medians(own_us, group_),
          .launch_us = median(launch_us)};
}

// Gives the time for one of the batches.
Timing Runner::timed_span(std::uint64_t batches) {
  watchdog_->beat();
  executable_->reset();
  world_.barrier();
  {
    const auto range = timeline_.range(Phase::launch);
    executable_->launch(batches);
  }
  const auto range = timeline_.range(Phase::wait);
  const Timing timing = executable_->wait();
  const auto count = static_cast<double>(batches);
  return {timing.elapsed_us / count, timing.launch_us / count};
}

// The same batch as any other, on new data.
Timing Runner::fresh_batch(Validator& validator, std::string_view launch) {
  const auto range = timeline_.range(checks_ > 0 ? Phase::validate : Phase::warmup);
  validator.fill(++seed_);
  const Timing timing = timed_span(1);
  if (checks_ > 0) {
    validator.check(launch);
  }
  return timing;
}

}  // namespace collbench
