#include "collbench/core/measure/loop.hpp"

#include "collbench/core/measure/across_ranks.hpp"
#include "collbench/core/measure/probes.hpp"
#include "collbench/core/measure/stopping.hpp"
#include "collbench/core/plan/stopwatch.hpp"
#include "collbench/results/warnings.hpp"

namespace collbench {
namespace {

constexpr std::string_view kBeforeRepeats = "a launch before the timed repeats";

void check_launches(LoadedCase& loaded, std::uint64_t launches, std::string_view which) {
  for (std::uint64_t launch = 0; loaded.is_checked() && launch < launches; ++launch) {
    loaded.launch_on_new_data(which);
  }
}

void first_launches(LoadedCase& loaded, Candidate& candidate, std::uint64_t checks) {
  const World& world = loaded.group().world();
  candidate.own_first_us = loaded.launch_on_new_data("the first launch").elapsed_us;
  CaseRecord& record = candidate.record;
  record.metrics.set("first_us", world.max(candidate.own_first_us));
  world.watchdog().end_start_up();
  record.checked = loaded.is_checked();
  if (const double staging = world.max(static_cast<double>(loaded.plan().staging_bytes));
      staging > 0) {
    record.metrics.set("extra_bytes", staging);
    if (record.id.bytes <= loaded.backend().cache_bytes()) {
      record.warnings.push_back(in_cache_warning());
    }
  }
  if (loaded.plan().registration == Registration::symmetric) {
    record.why_ordinary_kernels = world.first_message(loaded.executable().why_ordinary_kernels());
  }
  record.library_uses = probe_library(loaded);
  check_launches(loaded, checks > 0 ? checks - 1 : 0, kBeforeRepeats);
}

void warm_up(LoadedCase& loaded, std::uint64_t launches) {
  const auto range = loaded.timeline().range(Phase::warmup);
  loaded.group().world().progress().enter("the warm-up");
  for (std::uint64_t launch = 0; launch < launches; ++launch) {
    loaded.time_batches(1);
  }
}

// Ranks compare times only between bursts of repeats, and so reach the same decision.
std::vector<double> timed_repeats(LoadedCase& loaded, Candidate& candidate,
                                  const Schedule& schedule) {
  const World& world = loaded.group().world();
  const Pacing& pacing = candidate.spec->pacing;
  const auto range = loaded.timeline().range(Phase::measure);
  world.progress().enter("the timed repeats");
  std::vector<double> samples_us;
  const Stopwatch spent;
  while (const auto burst = next_burst(schedule, samples_us, world.max(spent.elapsed_seconds()))) {
    for (std::uint64_t repeat = 0; repeat < burst; ++repeat) {
      const auto repeat_range = loaded.timeline().range(Phase::repeat, candidate.timings.size());
      const Timing timing = loaded.time_batches(pacing.depth, pacing.blocking);
      candidate.add_repeat(timing, loaded.mark_times());
      samples_us.push_back(timing.elapsed_us);
    }
    combine(std::span(samples_us).last(burst), pacing.across, loaded.group());
  }
  return samples_us;
}

}  // namespace

void measure_turn(LoadedCase& loaded, Candidate& candidate, const Schedule& schedule,
                  bool is_last) {
  CaseRecord& record = candidate.record;
  if (record.samples_us.empty()) {
    first_launches(loaded, candidate, schedule.checks);
  } else {
    loaded.launch_on_new_data(kBeforeRepeats);
  }
  warm_up(loaded, schedule.warmups);

  if (schedule.profile) {
    loaded.backend().start_profiler();
  }
  std::vector<double> samples_us = timed_repeats(loaded, candidate, schedule);
  if (schedule.profile) {
    loaded.backend().stop_profiler();
  }
  append(record.samples_us, samples_us);
  record.round_median_us.push_back(median(std::move(samples_us)));

  if (is_last) {
    loaded.check_last_repeat();
    run_probes(loaded, candidate, schedule);
    check_launches(loaded, schedule.checks, "a launch that followed the timed repeats");
  }
}

}  // namespace collbench
