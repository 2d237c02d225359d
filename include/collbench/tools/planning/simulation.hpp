// Runs a parallel step on paper, with the time of each call taken from sweeps.
#pragma once

#include <array>
#include <bitset>
#include <cmath>
#include <vector>

#include "collbench/sources/parallel/framework.hpp"
#include "collbench/tools/analysis/prediction.hpp"

namespace collbench {

using KindSet = std::bitset<kParallelisms.size()>;  // By the number of each Parallelism.

struct Scenario {
  // 0 for the communication alone. Its calls then take turns, as they do in bench_step.
  double us_per_flop = 0;
  KindSet kinds = KindSet().set();  // The calls of other kinds take no time.
  double Estimate::*time = &Estimate::time_us;
};

// The first rank of each stage stands for the others. It is also the one that skew loads most.
class StepSimulation {
 public:
  // The framework must have no objection to the job. It stops at the first stage that needs more
  // than `most_bytes`, and then only its memory may be asked for.
  StepSimulation(const Transformer& model, const ParallelJob& job, double most_bytes = HUGE_VAL);

  const ParallelJob& job() const { return job_; }

  // Each of these is of the stage that has the most.
  double memory_bytes() const { return memory_bytes_; }
  double flops() const { return flops_; }
  std::size_t launches() const;

  // Call it before the rest. Throws MissingSweep.
  void time_calls(Predictor& predictor);

  double time_us(const Scenario& scenario) const;
  Estimate estimate(Scenario scenario) const;
  // The calls of one kind on the stage that spends longest in them, without its waits for others.
  PredictedCalls total_of(Parallelism kind) const;

 private:
  struct TimedLaunch {
    const Communication* launch;
    int stage;
    std::uint64_t times = 0;  // In a step.
    bool crosses_nodes = false;
    Estimate estimate;  // With the copies.
    Estimate copies;
  };

  struct Stage {
    RankSchedule schedule;
    // For each pass, the place in `launches_` of each of its Communication events.
    std::vector<std::vector<std::size_t>> launches_of_pass;
  };

  void list_launches(int stage);

  ParallelJob job_;
  double memory_bytes_ = 0;
  double flops_ = 0;
  std::vector<Stage> stages_;
  std::vector<TimedLaunch> launches_;  // Those of a stage are distinct.
};

// The communication of a step, as bench_step would time it. Throws InputError.
Prediction predict_parallel(const std::string& name, const Transformer& model,
                            const ParallelJob& job, Predictor& predictor);

}  // namespace collbench
