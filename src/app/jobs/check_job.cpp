// The job of bench_check. Every rank holds the same record, so all plan the same rounds.

#include <cstdlib>

#include "collbench/app/check/burn_in.hpp"
#include "collbench/app/check/check_record.hpp"
#include "collbench/app/check/survey.hpp"
#include "collbench/app/check/tests.hpp"
#include "collbench/app/jobs/job.hpp"
#include "collbench/app/main.hpp"
#include "collbench/core/check/blame.hpp"
#include "collbench/core/check/cost.hpp"
#include "collbench/core/check/judge.hpp"
#include "collbench/core/check/scan.hpp"
#include "collbench/core/measure/side_by_side.hpp"
#include "collbench/results/check_text.hpp"
#include "collbench/results/result_json.hpp"
#include "collbench/results/warnings.hpp"
#include "collbench/runtime/host/network.hpp"

namespace collbench {
namespace {

const char* kind_of(const Failure& failure) {
  return failure.wrong > 0 ? "wrong_data" : "no_memory";
}

class CheckJob final : public Job {
 public:
  using Job::Job;

  int run() override {
    const std::vector<CheckFinding> obstacles = prepare();
    test_names_ = test_names();
    if (request().list_cases) {
      return reply(joined(test_names_, "\n") + '\n');
    }
    RunInfo info = describe();
    info.timing = fmt::format("one launch after a barrier, by {}; slowest rank, fastest repeat",
                              backend().describe().clock);
    ClusterCheck start{.findings = {unfinished()},
                       .hosts = {world().hosts().begin(), world().hosts().end()}};
    start_report(std::move(info), std::make_unique<CheckTable>(), start);
    start.findings = obstacles;
    record_.emplace(world(), report(), std::move(start));
    if (obstacles.empty()) {
      examine();
    }
    record_->complete();
    return finish();
  }

 private:
  std::vector<CheckFinding> prepare() {
    if (world().size() < 2) {
      throw InputError(
          "a check needs at least two ranks; start one for each GPU with a launcher, or "
          "give -g 8 for the GPUs of this host");
    }
    const Inputs inputs = read_inputs(request(), world());
    if (!request().list_cases) {
      open_result_files();
    }
    std::vector<CheckFinding> obstacles = request().backend == BackendChoice::mpi
                                              ? std::vector<CheckFinding>()
                                              : find_obstacles(world(), request().share_gpu);
    // Otherwise the rails of an NVL72 rack would run over NVLink, and its NICs would go untested.
    setenv("NCCL_MNNVL_ENABLE", "0", 0);
    // Each rank starts alone, since one dead link would keep the whole job from connecting.
    const auto alone =
        mapped(numbers_below(world().size()), [](int rank) { return std::vector{rank}; });
    start_backend({.groups = alone, .job_ranks = world().size()},
                  obstacles.empty() ? request().backend : BackendChoice::mpi);
    list_cases([&] {
      planner_.emplace(request(), world(), parts_of_ranks(world()),
                       !backend().describe().device_id.empty(),
                       world().oversubscribed() || shares_gpus());
      if (inputs.model) {
        Case step = step_cases(request(), inputs).cases.front();
        step.partition = inputs.partition;
        step_ = identify(step);
      }
      return CaseList{{{planner_->job_test().batch, inputs.partition}}, inputs.notes};
    });
    fit_cases_to_backend();
    return obstacles;
  }

  std::vector<std::string> test_names() const {
    std::vector<PlannedTest> all = planner_->inside_tests();
    append(all, planner_->rail_tests());
    if (const PlannedTest job = planner_->job_test(); job.test.hosts > 1) {
      all.push_back(job);
    }
    return mapped(all, [](const PlannedTest& each) { return each.test.name; });
  }

  void examine() {
    world().progress().enter("the survey of the hosts");
    ranks_ = survey_ranks(world(), backend().describe());
    record_->change([&](ClusterCheck& check) {
      check.findings = audit(ranks_);
      if (request().backend != BackendChoice::mpi) {
        append(check.findings, find_unused_gpus(ranks_, request().hardware));
      }
    });
    run_all_tests("");
    if (step_) {
      estimate_cost();
    }
    if (request().burn_in_seconds > 0 && burn_in()) {
      run_all_tests(" after the burn-in");
    }
  }

  void run_all_tests(std::string_view suffix) {
    for (const PlannedTest& planned : planner_->inside_tests()) {
      run_test(planned, suffix);
    }
    const double ip_bytes_before = ip_bytes_sent();
    own_bytes_sent_ = 0;
    for (const PlannedTest& planned : planner_->rail_tests()) {
      run_test(planned, suffix);
    }
    const auto tcp = find_tcp(world(), ranks_, ip_bytes_sent() - ip_bytes_before,
                              static_cast<double>(world().neighbours().sum(own_bytes_sent_)));
    if (suffix.empty()) {
      record_->change([&](ClusterCheck& check) { append(check.findings, tcp); });
    }
    if (const PlannedTest job = planner_->job_test(); job.test.hosts > 1) {
      run_test(job, suffix);
    }
  }

  void run_test(const PlannedTest& planned, std::string_view suffix) {
    SurveyedLinks links = usual_links(ranks_);
    for (const ClusterTest& earlier : record_->now().tests) {
      links.inside = earlier.scope == TestScope::host ? assess(earlier).typical : links.inside;
    }
    record_->change([&](ClusterCheck& check) {
      ClusterTest& test = check.tests.emplace_back(planned.test);
      test.name += suffix;
      test.has_unequal_paths = test.scope == TestScope::gpus ? !links.nvlink : links.shares_nics;
      expect(test, request().hardware, links);
    });
    scan(record_->now().tests.back(), planned.parts, [&](RoundGroups groups) {
      // A group that fails stops its round, and the others run again. The limit keeps a cluster in
      // which everything fails from taking a round for each group.
      constexpr int kMostFailures = 16;
      for (int failures = 0; failures < kMostFailures && !groups.empty(); ++failures) {
        groups = run_round(planned, std::move(groups));
      }
    });
  }

  Case connect(const PlannedTest& planned, const RoundGroups& groups, const std::string& name) {
    Partition partition{.job_ranks = world().size()};
    for (const std::vector<std::size_t>& places : groups) {
      std::vector<int>& ranks = partition.groups.emplace_back();
      std::ranges::for_each(places,
                            [&](std::size_t place) { append(ranks, planned.ranks[place]); });
    }
    const CaseRecord shown{.name = name};
    const std::size_t number = record_->now().tests.size();
    announce(&shown, 0, {number, std::max(number, test_names_.size())});
    world().progress().enter("the making of a round's communicators");
    round_.reset();
    record_->set_running(partition.groups);
    round_.emplace(world(), partition);
    round_->connect(backend(), timeline());
    return {planned.batch, std::make_shared<const Partition>(partition)};
  }

  // Returns the groups that are still to be measured.
  RoundGroups run_round(const PlannedTest& planned, RoundGroups groups) {
    const Case spec = connect(planned, groups, record_->now().tests.back().name);
    Candidate candidate(&spec);
    round_->runner().take_turn(candidate, request().schedule, true);
    const auto measurement_of = [&](std::size_t group) {
      return Measurement{
          mapped(groups[group], [&](std::size_t place) { return planned.parts[place]; })};
    };
    if (const Failure& failure = candidate.record.failure; candidate.record.failed()) {
      const std::size_t group = record_->group_of(failure.rank).value_or(0);
      record_->change([&](ClusterCheck& check) {
        check.tests.back().measurements.push_back(
            {measurement_of(group).parts, 0, kind_of(failure), failure.reason});
      });
      groups.erase(groups.begin() + static_cast<std::ptrdiff_t>(group));
      return groups;
    }
    if (const auto stall = stall_warning(candidate.record)) {
      record_->change([&](ClusterCheck& check) {
        check.findings.push_back(
            {stall->kind,
             Severity::warning,
             {},
             fmt::format("{}: {}", record_->now().tests.back().name, stall->message),
             "A burn-in, as with --duration 10m, says on which rank such freezes happen."});
      });
    }
    const Group& own = round_->group();
    std::vector<double> times_us = mapped(candidate.timings, &Timing::elapsed_us);
    own_bytes_sent_ +=
        !own.is_idle() && own.is_root() ? times_us.size() * candidate.record.id.bytes : 0;
    own.max_each(times_us);
    const std::vector<double> fastest_us = world().gather(std::ranges::min(times_us));
    record_->change([&](ClusterCheck& check) {
      for (std::size_t group = 0; group < groups.size(); ++group) {
        const double time_us =
            fastest_us[static_cast<std::size_t>(spec.partition->groups[group].front())];
        check.tests.back().measurements.emplace_back(measurement_of(group)).busbw =
            bus_bandwidth(candidate.record.id, time_us).value_or(0);
      }
    });
    return {};
  }

  void estimate_cost() {
    const auto last_rate = [&] {
      const double best =
          std::ranges::max(mapped(record_->now().tests.back().measurements, &Measurement::busbw));
      return best > 0 ? std::optional(best) : std::nullopt;
    };
    const std::optional<double> whole = last_rate();
    std::optional<double> sound;
    ClusterCheck judged = record_->now();
    judge(judged);
    if (const PlannedTest rest = planner_->job_test(judged.excluded());
        !judged.excluded().empty() && rest.test.hosts > 1) {
      run_test(rest, "");
      sound = last_rate();
    }
    const std::string step = fmt::format("{} ({}, {}, {} ranks)", step_->layout->name,
                                         step_->strategy, step_->dtype, step_->ranks);
    record_->change([&](ClusterCheck& check) {
      check.model_cost = cost_of_faults(judged, step, step_->bus_bytes, whole, sound);
    });
  }

  // Returns whether the job slowed down or failed. An all-reduce spreads either to every rank, so
  // only the tests can then find out where.
  bool burn_in() {
    const PlannedTest job = planner_->job_test();
    const Case spec = connect(job, {numbers_below(job.parts.size())}, "burn-in");
    const std::vector<CheckFinding> earlier = record_->now().findings;
    BurnIn watch(world(), backend().describe().device_id, job.test, request().burn_in_seconds,
                 [&](const BurnInWindow& window, const std::vector<CheckFinding>& events) {
                   record_->change([&](ClusterCheck& check) {
                     check.series.push_back(window);
                     append(check.findings = earlier, events);
                   });
                   if (world().is_root() && request().output.file.empty()) {
                     print_note(window_line(window));
                   }
                 });
    const std::optional<Failure> failure = round_->runner().soak(
        spec, [&](const Timing& timing) { return watch.goes_on_after(timing); });
    if (failure) {
      record_->change([&](ClusterCheck& check) {
        check.findings.push_back({.kind = kind_of(*failure),
                                  .message = "the burn-in stopped: " + failure->reason,
                                  .advice = advice_on_failure(kind_of(*failure)),
                                  .time = clock_time()});
      });
    }
    return watch.has_drifted() || failure;
  }

  std::optional<CheckRecord> record_;
  std::optional<TestPlanner> planner_;
  std::vector<std::string> test_names_;
  std::optional<CaseId> step_;
  std::vector<RankSetup> ranks_;
  std::optional<SideBySide> round_;
  std::uint64_t own_bytes_sent_ = 0;
};

}  // namespace

int check_main(int argc, const char* const* argv) {
  return run_job(Program::check(), {argv, argv + argc}, make_job<CheckJob>);
}

}  // namespace collbench
