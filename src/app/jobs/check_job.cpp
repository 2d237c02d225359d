// The job of bench_check. Every rank holds the same record, so all plan the same rounds.

#include <mutex>

#include "collbench/app/check/burn_in.hpp"
#include "collbench/app/check/survey.hpp"
#include "collbench/app/check/tests.hpp"
#include "collbench/app/jobs/job.hpp"
#include "collbench/app/main.hpp"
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

CheckFinding unfinished(std::string_view why) {
  return {"incomplete",
          Severity::fail,
          {},
          fmt::format("the check did not run to its end: {}", why),
          "The findings so far hold. Run it again, without any hosts that they name."};
}

const char* kind_of(const Failure& failure) {
  return failure.wrong > 0 ? "wrong_data" : "no_memory";
}

class CheckJob final : public Job {
 public:
  using Job::Job;

  int run() override {
    const std::vector<CheckFinding> obstacles = prepare();
    if (request().list_cases) {
      return reply(joined(test_names(), "\n") + '\n');
    }
    RunInfo info = describe();
    info.timing = fmt::format("one launch after a barrier, by {}; slowest rank, fastest repeat",
                              backend().describe().clock);
    start_report(std::move(info), std::make_unique<CheckTable>());
    record([&] {
      check_ = {.findings = obstacles, .hosts = {world().hosts().begin(), world().hosts().end()}};
    });
    if (report() != nullptr) {
      world().watchdog().on_ending([this](const Ending& ending) { end_early(ending); });
    }
    if (obstacles.empty()) {
      examine();
    }
    record([&] { ending_.reset(); });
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
    start_backend(*inputs.partition, obstacles.empty() ? request().backend : BackendChoice::mpi);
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
    record([&] { check_.findings = audit(ranks_); });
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
    record([&] { append(check_.findings, suffix.empty() ? tcp : std::vector<CheckFinding>()); });
    if (const PlannedTest job = planner_->job_test(); job.test.hosts > 1) {
      run_test(job, suffix);
    }
  }

  void run_test(const PlannedTest& planned, std::string_view suffix) {
    record([&] {
      ClusterTest& test = check_.tests.emplace_back(planned.test);
      test.name += suffix;
      expect(test, request().hardware, usual_links(ranks_));
    });
    scan(check_.tests.back(), planned.parts, [&](RoundGroups groups) {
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
    announce(&shown, 0, {check_.tests.size(), std::max(check_.tests.size(), test_names().size())});
    world().progress().enter("the making of a round's communicators");
    round_.reset();
    {
      const std::lock_guard lock(mutex_);
      running_ = partition.groups;
    }
    round_.emplace(world(), partition);
    round_->connect(backend(), timeline());
    return {planned.batch, std::make_shared<const Partition>(partition)};
  }

  // Returns the groups that are still to be measured.
  RoundGroups run_round(const PlannedTest& planned, RoundGroups groups) {
    const Case spec = connect(planned, groups, check_.tests.back().name);
    Candidate candidate(&spec);
    round_->runner().take_turn(candidate, request().schedule, true);
    const auto measurement_of = [&](std::size_t group) {
      return Measurement{
          mapped(groups[group], [&](std::size_t place) { return planned.parts[place]; })};
    };
    std::vector<Measurement>& measurements = check_.tests.back().measurements;
    if (const Failure& failure = candidate.record.failure; candidate.record.failed()) {
      const std::size_t group = group_of(failure.rank).value_or(0);
      record([&] {
        measurements.push_back({measurement_of(group).parts, 0, kind_of(failure), failure.reason});
      });
      groups.erase(groups.begin() + static_cast<std::ptrdiff_t>(group));
      return groups;
    }
    if (const auto stall = stall_warning(candidate.record)) {
      record([&] {
        check_.findings.push_back(
            {stall->kind,
             Severity::warning,
             {},
             fmt::format("{}: {}", check_.tests.back().name, stall->message),
             "A burn-in, as with --duration 10m, says on which rank such freezes happen."});
      });
    }
    const Group& own = round_->group();
    std::vector<double> times_us = mapped(candidate.timings, &Timing::elapsed_us);
    own_bytes_sent_ +=
        !own.is_idle() && own.is_root() ? times_us.size() * candidate.record.id.bytes : 0;
    own.max_each(times_us);
    const std::vector<double> fastest_us = world().gather(std::ranges::min(times_us));
    record([&] {
      for (std::size_t group = 0; group < groups.size(); ++group) {
        const double time_us = fastest_us[static_cast<std::size_t>(running_[group].front())];
        measurements.emplace_back(measurement_of(group)).busbw =
            bus_bandwidth(candidate.record.id, time_us).value_or(0);
      }
    });
    return {};
  }

  void estimate_cost() {
    const auto last_rate = [&] {
      const double best =
          std::ranges::max(mapped(check_.tests.back().measurements, &Measurement::busbw));
      return best > 0 ? std::optional(best) : std::nullopt;
    };
    const std::optional<double> whole = last_rate();
    std::optional<double> sound;
    ClusterCheck judged = check_;
    judge(judged);
    if (const PlannedTest rest = planner_->job_test(judged.excluded());
        !judged.excluded().empty() && rest.test.hosts > 1) {
      run_test(rest, "");
      sound = last_rate();
    }
    const std::string step = fmt::format("{} ({}, {}, {} ranks)", step_->layout->name,
                                         step_->strategy, step_->dtype, step_->ranks);
    record(
        [&] { check_.model_cost = cost_of_faults(judged, step, step_->bus_bytes, whole, sound); });
  }

  // Returns whether the job slowed down, in which case the tests may now find out where.
  bool burn_in() {
    const PlannedTest job = planner_->job_test();
    const Case spec = connect(job, {numbers_below(job.parts.size())}, "burn-in");
    const std::vector<CheckFinding> earlier = check_.findings;
    BurnIn watch(world(), backend().describe().device_id, job.test, request().burn_in_seconds,
                 [&](const BurnInWindow& window, const std::vector<CheckFinding>& events) {
                   record([&] {
                     check_.series.push_back(window);
                     append(check_.findings = earlier, events);
                   });
                   if (world().is_root() && request().output.file.empty()) {
                     print_note(window_line(window));
                   }
                 });
    const std::optional<Failure> failure = round_->runner().soak(
        spec, [&](const Timing& timing) { return watch.goes_on_after(timing); });
    if (failure) {
      record([&] {
        check_.findings.push_back({.kind = kind_of(*failure),
                                   .hosts = {world().host(failure->rank)},
                                   .message = "the burn-in stopped: " + failure->reason,
                                   .advice = advice_on_failure(kind_of(*failure)),
                                   .time = clock_time()});
      });
    }
    return watch.has_drifted();
  }

  std::optional<std::size_t> group_of(int rank) const {
    const auto found = std::ranges::find_if(running_, [&](const std::vector<int>& ranks) {
      return std::ranges::count(ranks, rank) > 0;
    });
    return found == running_.end() ? std::nullopt
                                   : std::optional<std::size_t>(found - running_.begin());
  }

  // Changes the record, and has rank 0 save the verdict so far.
  void record(const std::function<void()>& change) {
    const std::lock_guard lock(mutex_);
    change();
    if (report() != nullptr) {
      ClusterCheck check = check_;
      append(check.findings, present_in(std::array{ending_}));
      judge(check);
      report()->set_check(std::move(check));
    }
  }

  // On the watchdog's thread. A rank that waits or fails may be the victim of its partner, so the
  // hosts of its whole group are named.
  void end_early(const Ending& ending) {
    record([&] {
      ending_ = unfinished(ending.reason);
      if (!ending.is_failure()) {
        return;
      }
      const Holdup& holdup = ending.holdup;
      std::set<std::string> hosts;
      for (const int rank : holdup.ranks) {
        const std::optional<std::size_t> group =
            holdup.is_their_own ? std::nullopt : group_of(rank);
        for (const int member : group ? running_[*group] : std::vector{rank}) {
          hosts.insert(world().host(member));
        }
      }
      ending_->kind = holdup.is_hang ? "hang" : "died";
      ending_->severity =
          holdup.is_their_own && hosts.size() == 1 ? Severity::exclude : Severity::fail;
      append(ending_->hosts, hosts);
      ending_->message =
          fmt::format("{}: {}", first_few(mapped(hosts, readable), 4), ending_->message);
      ending_->advice = advice_on_failure(ending_->kind);
    });
    report()->running(nullptr, 0, {});
    report()->cut_short(ending);
  }

  std::optional<TestPlanner> planner_;
  std::optional<CaseId> step_;
  std::vector<RankSetup> ranks_;
  std::optional<SideBySide> round_;
  std::uint64_t own_bytes_sent_ = 0;

  // Guards the rest against the watchdog's thread, which changes only `ending_`.
  std::mutex mutex_;
  ClusterCheck check_;  // Without the findings that judge() derives.
  std::vector<std::vector<int>> running_;
  std::optional<CheckFinding> ending_ = unfinished("it is still running, or was killed");
};

}  // namespace

int check_main(int argc, const char* const* argv) {
  return run_job(Program::check(), {argv, argv + argc}, make_job<CheckJob>);
}

}  // namespace collbench
