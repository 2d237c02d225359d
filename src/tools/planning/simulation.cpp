#include "collbench/tools/planning/simulation.hpp"

#include <algorithm>

#include "collbench/sources/parallel/parallel_step.hpp"
#include "collbench/tools/planning/pipeline_clock.hpp"

namespace collbench {
namespace {

bool takes_as_long(const Communication& one, const Communication& other) {
  const auto is_alike = [](const Operation& a, const Operation& b) {
    return a.collective == b.collective && a.dtype == b.dtype && a.root == b.root &&
           a.size == b.size && a.group == b.group;
  };
  return one.kind == other.kind && one.copies == other.copies &&
         std::ranges::equal(one.operations, other.operations, is_alike);
}

struct LaunchTime {
  double call_us = 0;
  double copy_us = 0;
};

// `times` has those of the pass's Communication events. FSDP makes its copies on the stream that
// computes.
TimedPass timed(const Pass& pass, const std::vector<LaunchTime>& times, double us_per_flop) {
  TimedPass result;
  const auto stream_for = [&](std::size_t stream) {
    return us_per_flop > 0 ? stream : kMainStream;
  };
  auto next = times.begin();
  for (const ScheduleEvent& event : pass.events) {
    if (const auto* const launch = std::get_if<Communication>(&event)) {
      const std::size_t stream = stream_for(launch->stream);
      const LaunchTime time = *next++;
      result.work(stream_for(kComputeStream), time.copy_us);
      if (launch->copies == Copies::in) {
        result.wait({stream, kComputeStream});
      }
      launch->joins_stages() ? result.exchange(stream, time.call_us, launch->operations)
                             : result.work(stream, time.call_us);
    } else if (const auto* const work = std::get_if<Arithmetic>(&event)) {
      result.work(kComputeStream, work->flops * us_per_flop);
    } else {
      result.wait(std::get<StreamWait>(event));
    }
  }
  return result;
}

}  // namespace

StepSimulation::StepSimulation(const Transformer& model, const ParallelJob& job, double most_bytes)
    : job_(job) {
  for (int stage = 0; stage < job.pp && memory_bytes_ <= most_bytes; ++stage) {
    stages_.push_back(
        {describe(job.framework).schedule(model, job, stage * job.ranks_in_a_stage())});
    memory_bytes_ = std::max(memory_bytes_, stages_.back().schedule.peak_bytes());
    flops_ = std::max(flops_, stages_.back().schedule.flops());
  }
}

std::size_t StepSimulation::launches() const {
  return std::ranges::max(
      mapped(stages_, [](const Stage& stage) { return stage.schedule.launches(); }));
}

void StepSimulation::list_launches(int stage) {
  Stage& own = stages_.at(static_cast<std::size_t>(stage));
  std::vector<std::uint64_t> repeats(own.schedule.passes.size());
  std::ranges::for_each(own.schedule.order, [&](std::size_t pass) { ++repeats[pass]; });
  const std::size_t first = launches_.size();
  own.launches_of_pass.assign(repeats.size(), {});
  for (std::size_t pass = 0; pass < repeats.size(); ++pass) {
    for (const ScheduleEvent& event : own.schedule.passes[pass].events) {
      const auto* const launch = std::get_if<Communication>(&event);
      if (launch == nullptr) {
        continue;
      }
      std::size_t place = first;
      while (place < launches_.size() && !takes_as_long(*launches_[place].launch, *launch)) {
        ++place;
      }
      if (place == launches_.size()) {
        launches_.push_back({launch, stage});
      }
      launches_[place].times += repeats[pass];
      own.launches_of_pass[pass].push_back(place);
    }
  }
}

void StepSimulation::time_calls(Predictor& predictor) {
  launches_.clear();
  for (int stage = 0; stage < job_.pp; ++stage) {
    list_launches(stage);
  }
  const std::vector<Estimate> estimates =
      predictor.estimate_step(mapped(launches_, [&](const TimedLaunch& each) {
        return CountedLaunch{each.launch->operations, each.launch->copies,
                             each.stage * job_.ranks_in_a_stage(), static_cast<double>(each.times)};
      }));
  for (std::size_t place = 0; place < launches_.size(); ++place) {
    TimedLaunch& each = launches_[place];
    each.estimate = estimates[place];
    each.copies = predictor.estimate_copies(each.launch->operations, each.launch->copies);
    each.crosses_nodes =
        predictor.crosses_nodes(each.launch->operations, each.stage * job_.ranks_in_a_stage());
  }
}

double StepSimulation::time_us(const Scenario& scenario) const {
  const auto time_of = [&](std::size_t place) {
    const TimedLaunch& each = launches_[place];
    const double copy_us = each.copies.*scenario.time;
    return scenario.kinds[static_cast<std::size_t>(each.launch->kind)]
               ? LaunchTime{each.estimate.*scenario.time - copy_us, copy_us}
               : LaunchTime();
  };
  const std::vector<TimedStage> stages = mapped(stages_, [&](const Stage& stage) {
    const auto time_pass = [&](std::size_t pass) {
      return timed(stage.schedule.passes[pass], mapped(stage.launches_of_pass[pass], time_of),
                   scenario.us_per_flop);
    };
    return TimedStage{mapped(numbers_below(stage.schedule.passes.size()), time_pass),
                      stage.schedule.order};
  });
  // The streams run side by side as if each had the network to itself. They do share it, so a step
  // lasts at least as long as one rank's calls across nodes do in turn.
  std::vector<double> network_us(stages_.size());
  for (std::size_t place = 0; place < launches_.size(); ++place) {
    const TimedLaunch& each = launches_[place];
    network_us[static_cast<std::size_t>(each.stage)] +=
        each.crosses_nodes ? static_cast<double>(each.times) * time_of(place).call_us : 0;
  }
  return std::max(end_of_step(stages, job_.ranks_in_a_stage()), std::ranges::max(network_us));
}

Estimate StepSimulation::estimate(Scenario scenario) const {
  Estimate estimate;
  for (double Estimate::*const time : {&Estimate::time_us, &Estimate::low_us, &Estimate::high_us}) {
    scenario.time = time;
    estimate.*time = time_us(scenario);
  }
  for (const TimedLaunch& each : launches_) {
    estimate.basis = std::max(estimate.basis, each.estimate.basis);
  }
  return estimate;
}

PredictedCalls StepSimulation::total_of(Parallelism kind) const {
  std::vector<PredictedCalls> totals(stages_.size(), {name_of(kind)});
  for (const TimedLaunch& each : launches_) {
    if (each.launch->kind == kind) {
      PredictedCalls& total = totals[static_cast<std::size_t>(each.stage)];
      total.calls += each.times;
      total.bytes += each.times * as_one_call(each.launch->operations).whole_bytes(job_.ranks());
      total.estimate.add(each.estimate, static_cast<double>(each.times));
    }
  }
  return std::ranges::max(totals, {}, [](const PredictedCalls& total) {
    return std::pair(total.estimate.time_us, total.calls);
  });
}

Prediction predict_parallel(const std::string& name, const Transformer& model,
                            const ParallelJob& job, Predictor& predictor) {
  Case spec{parallel_step(name, model, job, 0),
            std::make_shared<const Partition>(
                make_partition({}, std::vector<int>(static_cast<std::size_t>(job.ranks()))))};
  StepSimulation simulation(model, job);
  simulation.time_calls(predictor);
  spec.pacing = predictor.pacing();
  const auto totals =
      mapped(kParallelisms, [&](Parallelism kind) { return simulation.total_of(kind); });
  return {identify(spec), simulation.estimate({}),
          filtered(totals, [](const PredictedCalls& total) { return total.calls > 0; })};
}

}  // namespace collbench
