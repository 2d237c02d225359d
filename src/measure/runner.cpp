#include "collbench/measure/runner.hpp"

#include <algorithm>

#include "collbench/measure/across_ranks.hpp"
#include "collbench/measure/arrival_log.hpp"
#include "collbench/measure/step_check.hpp"
#include "collbench/measure/stopping.hpp"
#include "collbench/plan/stopwatch.hpp"
#include "collbench/results/statistics.hpp"

namespace collbench {

namespace {

const char* half_named(const Case& spec) {
  if (!spec.load.communicates) {
    return " (compute alone)";
  }
  return spec.id.overlap_us && spec.load.compute_slices == 0 ? " (communication alone)" : "";
}

}  // namespace

CaseResult Runner::run(const Case& spec, const Schedule& schedule) {
  Entrant entrant{&spec};
  take_turn(entrant, schedule, true);
  release_memory();
  return result_of(std::move(entrant));
}

void Runner::take_turn(Entrant& entrant, const Schedule& schedule, bool is_last) {
  const Case& spec = *entrant.spec;
  if (entrant.failure || spec.skip_reason) {
    return;
  }
  if (observer_) {
    observer_(&spec);
  }
  schedule_ = schedule;
  const auto range = timeline_.case_range(name_of(spec.id) + half_named(spec), spec.id.bytes);
  try {
    prepare(spec);
    measure(entrant, is_last);
  } catch (const CaseFailure& failure) {
    entrant.failure = failure.failure();
  }
  progress_.enter("the end of the case");
  executable_.reset();
  if (observer_) {
    observer_(nullptr);
  }
}

CaseResult Runner::result_of(Entrant entrant) const {
  const Case& spec = *entrant.spec;
  CaseResult result{.id = spec.id, .number = spec.number, .is_reference = spec.is_reference};
  if (spec.skip_reason || entrant.failure) {
    result.skipped = spec.skip_reason.has_value();
    result.failure = result.skipped ? Failure{*spec.skip_reason} : *entrant.failure;
    return result;
  }
  Measurement& measurement = result.measurement.emplace(std::move(entrant.measurement));
  world_.max_each(entrant.launch_us);
  measurement.launch_us = median(entrant.launch_us);
  measurement.rank_median_us = rank_medians(entrant.own_us, group_);
  measurement.group_median_us = group_medians(entrant.own_us, group_);
  if (spec.load.compute_slices > 0) {
    world_.max_each(entrant.computing_us);
    measurement.computing_us = median(entrant.computing_us);
  } else if (spec.id.step) {
    add_row_times(measurement, *spec.id.step, entrant.marks_us, group_);
  }
  return result;
}

void Runner::prepare(const Case& spec) {
  {
    const auto range = timeline_.range(Phase::construct);
    progress_.enter("the planning of the case");
    plan_ = {};
    workload_ = workload_of(spec);
    repeatable_ = is_repeatable(workload_);
    step_ = spec.load.communicates ? spec.id.step.get() : nullptr;
    if (group_.is_idle()) {
      workload_.operations.clear();
    }
    plan_ = group_.is_idle() ? make_plan(workload_, spec.strategy, group_.member())
                             : plan_of(spec, workload_, group_.member(), backend_.buffer_rules());
    schedule_.checks = workload_.may_garble ? 0 : schedule_.checks;
  }
  {
    const auto range = timeline_.range(Phase::allocate);
    executable_ = workspace_.prepare(plan_);
  }
  const auto range = timeline_.range(Phase::construct);
  progress_.enter("the set-up of the case");
  executable_->construct();
}

void Runner::measure(Entrant& entrant, bool is_last) {
  Measurement& measurement = entrant.measurement;
  const bool is_first = measurement.samples_us.empty();
  Validator validator(workload_, plan_.tensors, *executable_, group_);
  constexpr std::string_view kBefore = "a launch before the timed repeats";
  const Timing fresh = fresh_batch(validator, is_first ? "the first launch" : kBefore);
  if (is_first) {
    entrant.own_first_us = fresh.elapsed_us;
    measurement.first_us = world_.max(fresh.elapsed_us);
    measurement.checked = schedule_.checks > 0;
    measurement.extra_bytes =
        static_cast<std::uint64_t>(world_.max(static_cast<double>(plan_.staging_bytes)));
  }
  for (std::uint64_t check = 1; is_first && check < schedule_.checks; ++check) {
    fresh_batch(validator, kBefore);
  }
  {
    const auto range = timeline_.range(Phase::warmup);
    progress_.enter("the warm-up");
    for (std::uint64_t warmup = 0; warmup < schedule_.warmups; ++warmup) {
      timed_span(1);
    }
  }
  timed_repeats(entrant);
  if (!is_last) {
    return;
  }
  if (schedule_.checks > 0 && repeatable_) {
    const auto range = timeline_.range(Phase::validate);
    progress_.enter("the check of the data");
    validator.check("the last timed repeat");
  }
  // A step's marks time its copies, and a case with compute has a half without.
  const bool is_lone_batch = step_ == nullptr && entrant.spec->load.compute_slices == 0;
  if (is_lone_batch && measurement.extra_bytes > 0) {
    measurement.copy_share = copy_share(measurement.samples_us.size());
  }
  if (is_lone_batch && schedule_.per_rank) {
    measurement.per_rank = per_rank(entrant);
  }
  for (std::uint64_t check = 0; check < schedule_.checks; ++check) {
    fresh_batch(validator, "a launch that followed the timed repeats");
  }
}

// Ranks compare times only between bursts of repeats, and so reach the same decision.
void Runner::timed_repeats(Entrant& entrant) {
  const Pacing& pacing = entrant.spec->id.pacing;
  std::vector<double>& own_us = entrant.own_us;
  std::vector<double> samples_us;
  if (schedule_.profile) {
    backend_.start_profiler();
  }
  {
    const auto measure_range = timeline_.range(Phase::measure);
    progress_.enter("the timed repeats");
    const Stopwatch spent;
    while (const auto burst =
               next_burst(schedule_, samples_us, world_.max(spent.elapsed_seconds()))) {
      const std::size_t first = own_us.size();
      own_us.resize(first + burst);
      entrant.launch_us.resize(first + burst);
      entrant.computing_us.resize(first + burst);
      for (std::size_t repeat = first; repeat < own_us.size(); ++repeat) {
        const auto range = timeline_.range(Phase::repeat, repeat);
        const Timing timing = timed_span(pacing.depth);
        own_us[repeat] = timing.elapsed_us;
        entrant.launch_us[repeat] = timing.launch_us;
        entrant.computing_us[repeat] = timing.computing_us;
        if (plan_.marks > 0) {
          entrant.marks_us.push_back(executable_->mark_times());
        }
      }
      samples_us.insert(samples_us.end(), own_us.end() - static_cast<std::ptrdiff_t>(burst),
                        own_us.end());
      combine(std::span(samples_us).last(burst), pacing.across, group_);
    }
  }
  if (schedule_.profile) {
    backend_.stop_profiler();
  }
  Measurement& measurement = entrant.measurement;
  measurement.samples_us.insert(measurement.samples_us.end(), samples_us.begin(), samples_us.end());
  measurement.round_median_us.push_back(median(std::move(samples_us)));
}

// From batches of its own, since a clock around each copy would add to the latency.
double Runner::copy_share(std::uint64_t batches) {
  constexpr std::uint64_t kMostBatches = 7;
  const auto range = timeline_.range(Phase::copy_share);
  progress_.enter("the timing of the copies");
  std::vector<double> shares(std::min(batches, kMostBatches));
  for (double& share : shares) {
    line_up();
    const CopyTiming own = executable_->time_copies();
    progress_.reach(Point::none);
    const double batch_us = world_.max(own.batch_us);
    share = batch_us > 0 ? world_.max(own.copy_us) / batch_us : 0;
  }
  return median(shares);
}

// From batches of its own, since a blocking call would hide when each rank reached it.
PerRank Runner::per_rank(const Entrant& entrant) {
  constexpr std::size_t kFewestBatches = 20;
  constexpr std::size_t kMostBatches = 100;
  const auto range = timeline_.range(Phase::per_rank);
  progress_.enter("the batches of --per-rank");
  ArrivalLog log(entrant.spec->id, group_);
  for (auto left = std::clamp(entrant.own_us.size(), kFewestBatches, kMostBatches); left > 0;
       --left) {
    line_up();
    log.record(*executable_);
    progress_.reach(Point::none);
  }
  return log.finish(entrant.own_us);
}

void Runner::line_up() {
  executable_->reset();
  progress_.reach(Point::barrier);
  world_.barrier();
  progress_.reach(Point::launch);
}

// Gives the time for one of the batches.
Timing Runner::timed_span(std::uint64_t batches) {
  line_up();
  {
    const auto range = timeline_.range(Phase::launch);
    executable_->launch(batches);
  }
  const auto range = timeline_.range(Phase::wait);
  progress_.reach(Point::wait);
  const Timing timing = executable_->wait();
  progress_.reach(Point::none);
  const auto count = static_cast<double>(batches);
  return {timing.elapsed_us / count, timing.launch_us / count, timing.computing_us / count};
}

// The same batch as any other, on new data.
Timing Runner::fresh_batch(Validator& validator, std::string_view launch) {
  const auto range = timeline_.range(schedule_.checks > 0 ? Phase::validate : Phase::warmup);
  progress_.enter("a launch on new data");
  validator.fill(++seed_);
  const Timing timing = timed_span(1);
  if (schedule_.checks > 0) {
    progress_.enter("the check of the data");
    step_ == nullptr ? validator.check(launch)
                     : check_each_batch(*step_, plan_, *executable_, group_, seed_, launch);
  }
  return timing;
}

}  // namespace collbench
