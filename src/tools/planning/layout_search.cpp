#include "collbench/tools/planning/layout_search.hpp"

#include <algorithm>
#include <cmath>

#include "collbench/base/limits.hpp"
#include "collbench/base/threads.hpp"

namespace collbench {
namespace {

// These bound the search, and docs/plan.md states them.
constexpr int kMostTensorRanks = 16;                  // Or a node's GPUs, if they are more.
constexpr std::uint64_t kFewestTokensOfARank = 2048;  // Under context parallelism, of a sequence.
constexpr std::uint64_t kContextRanksAlwaysTried = 4;
constexpr int kMostVirtualStages = 8;

// A variant that is more trouble to run must gain more than this.
constexpr double kLeastGain = 1e-3;

// The calls that block the compute are added first, since they leave the others more time to hide.
constexpr std::array kOrderOfExposure{Parallelism::tp, Parallelism::cp,   Parallelism::ep,
                                      Parallelism::pp, Parallelism::fsdp, Parallelism::dp};

std::vector<int> divisors_of(int number, std::uint64_t most) {
  std::vector<int> divisors;
  for (int each = 1; each <= number && static_cast<std::uint64_t>(each) <= most; ++each) {
    if (number % each == 0) {
      divisors.push_back(each);
    }
  }
  return divisors;
}

// Every set of degrees that makes up the GPUs. The framework may still object to it.
std::vector<ParallelJob> degrees_to_try(const PlanGoal& goal, FrameworkId framework,
                                        int ranks_on_a_node) {
  const Transformer& model = goal.model;
  const bool is_megatron = framework == FrameworkId::megatron;
  std::vector<ParallelJob> jobs{goal.basis};
  const auto vary = [&](int ParallelJob::*degree, std::uint64_t most) {
    for (ParallelJob job : std::exchange(jobs, {})) {
      const int left = degree == &ParallelJob::ep ? goal.gpus : goal.gpus / job.ranks();
      for (const int value : divisors_of(left, most)) {
        job.*degree = value;
        jobs.push_back(job);
      }
    }
  };
  vary(&ParallelJob::tp, static_cast<std::uint64_t>(std::max(kMostTensorRanks, ranks_on_a_node)));
  vary(&ParallelJob::pp, model.layers);
  vary(&ParallelJob::cp,
       std::max(kContextRanksAlwaysTried, goal.basis.sequence_length / kFewestTokensOfARank));
  vary(&ParallelJob::ep, std::clamp<std::uint64_t>(model.experts.count, 1, kMaxExpertRanks));
  vary(&ParallelJob::fsdp, is_megatron ? 1 : goal.global_batch);
  for (ParallelJob& job : jobs) {
    job.framework = framework;
    job.dp = goal.gpus / job.ranks();
    job.skew = std::min<double>(job.skew, job.ep);
    job.sequence_parallel = is_megatron && job.tp > 1;
    job.distributed_optimizer = job.overlap_grad_reduce = is_megatron && job.dp * job.cp > 1;
  }
  std::erase_if(jobs, [&](const ParallelJob& job) {
    // The simulation follows the first ring of a stage, and would miss a later one that straddles
    // two nodes.
    const int ring = job.cp > 1 ? job.tp * job.cp : 1;
    const bool straddles =
        goal.gpus > ranks_on_a_node && ring % ranks_on_a_node != 0 && ranks_on_a_node % ring != 0;
    // Without sharding, torchtitan keeps even Adam's state in bfloat16 beside these two degrees.
    // That would fit where other layouts do not, but it is not the same training.
    return straddles || (!is_megatron && job.fsdp * job.cp == 1 && job.tp * job.pp > 1);
  });
  return jobs;
}

// Finds the best micro-batch, interleaving and recomputation for one set of degrees. The step falls
// and then rises with each of the first two, so each grows only while that gains.
class VariantSearch {
 public:
  struct Outcome {
    std::optional<PlannedLayout> layout;
    std::optional<std::string> lacking_sweep;
    std::optional<double> least_bytes;  // Empty if the framework accepts no variant.
  };

  VariantSearch(const PlanGoal& goal, Predictor& predictor)
      : goal_(goal), predictor_(predictor), scenario_{1 / (goal.tflops * 1e6)} {}

  Outcome run(ParallelJob job) {
    for (; job.virtual_stages <= (job.pp > 1 ? kMostVirtualStages : 1); ++job.virtual_stages) {
      const auto stages =
          static_cast<std::uint64_t>(job.pp) * static_cast<std::uint64_t>(job.virtual_stages);
      job.uneven_stages = goal_.basis.uneven_stages && goal_.model.layers % stages != 0;
      const double before_us = best_us_;
      if (grow_micro_batch(job) && best_us_ == before_us) {
        break;
      }
    }
    if (best_) {
      outcome_.layout = in_detail(*best_);
    }
    return outcome_;
  }

 private:
  // Recomputation starts where the micro-batch no longer fits. Returns whether any was accepted.
  bool grow_micro_batch(ParallelJob job) {
    const auto replicas = static_cast<std::uint64_t>(job.dp) * static_cast<std::uint64_t>(job.fsdp);
    bool is_accepted = false;
    double last_us = HUGE_VAL;
    for (; goal_.global_batch % (replicas * job.micro_batch) == 0 &&
           job.micro_batch <= kMaxMicroBatch;
         job.micro_batch *= 2) {
      job.microbatches = goal_.global_batch / replicas / job.micro_batch;
      if (job.microbatches > kMaxMicrobatches ||
          describe(job.framework).objection(goal_.model, job)) {
        continue;
      }
      is_accepted = true;
      std::optional<double> step_us = try_variant(job);
      if (!step_us && !std::exchange(job.recomputes, true)) {
        last_us = HUGE_VAL;
        step_us = try_variant(job);
      }
      if (!step_us || *step_us >= std::exchange(last_us, *step_us) * (1 - kLeastGain)) {
        break;
      }
    }
    return is_accepted;
  }

  // Nothing if it does not fit. Infinity if it cannot be timed, or its compute alone is too slow.
  std::optional<double> try_variant(const ParallelJob& job) {
    const double room = kUsableMemoryShare * static_cast<double>(goal_.gpu_bytes);
    StepSimulation simulation(goal_.model, job, room);
    const double bytes = simulation.memory_bytes();
    outcome_.least_bytes = std::min(bytes, outcome_.least_bytes.value_or(bytes));
    if (bytes > room) {
      return std::nullopt;
    }
    if (simulation.flops() * scenario_.us_per_flop >= best_us_) {
      return HUGE_VAL;
    }
    try {
      simulation.time_calls(predictor_);
    } catch (const MissingSweep& missing) {
      outcome_.lacking_sweep = missing.command;
      return HUGE_VAL;
    }
    const double step_us = simulation.time_us(scenario_);
    if (step_us < best_us_ * (1 - kLeastGain)) {
      best_ = std::move(simulation);
      best_us_ = step_us;
    }
    return step_us;
  }

  // A kind's exposed time is what the step gains in length when its calls begin to take time.
  PlannedLayout in_detail(const StepSimulation& simulation) const {
    PlannedLayout layout{.job = simulation.job(),
                         .step = simulation.estimate(scenario_),
                         .compute_us = simulation.flops() * scenario_.us_per_flop,
                         .communication_us = simulation.time_us({}),
                         .memory_bytes = simulation.memory_bytes(),
                         .launches = simulation.launches()};
    Scenario partial{scenario_.us_per_flop, KindSet()};
    double so_far_us = simulation.time_us(partial);
    layout.bubble_us = layout.job.pp > 1 ? std::max(0.0, so_far_us - layout.compute_us) : 0;
    for (const Parallelism kind : kOrderOfExposure) {
      if (simulation.total_of(kind).calls > 0) {
        partial.kinds.set(static_cast<std::size_t>(kind));
        const double before_us = std::exchange(so_far_us, simulation.time_us(partial));
        layout.exposed_by_kind_us.at(static_cast<std::size_t>(kind)) = so_far_us - before_us;
      }
    }
    return layout;
  }

  const PlanGoal& goal_;
  Predictor& predictor_;
  Scenario scenario_;
  std::optional<StepSimulation> best_;
  double best_us_ = HUGE_VAL;
  Outcome outcome_;
};

// A large job has thousands of layouts, so every core takes some, with a predictor of its own.
std::vector<VariantSearch::Outcome> search_each(const std::vector<ParallelJob>& jobs,
                                                const PlanGoal& goal, const Predictor& predictor) {
  constexpr unsigned kMostThreads = 8;
  std::vector<VariantSearch::Outcome> outcomes(jobs.size());
  share_among_threads(jobs.size(), kMostThreads, [&](bool /*is_calling_thread*/) {
    return [&, own = predictor](std::size_t job) mutable {
      outcomes[job] = VariantSearch(goal, own).run(jobs[job]);
    };
  });
  return outcomes;
}

}  // namespace

LayoutRanking rank_layouts(const PlanGoal& goal, const Predictor& predictor) {
  std::vector<ParallelJob> jobs;
  for (const FrameworkId framework : goal.frameworks) {
    append(jobs, degrees_to_try(goal, framework, predictor.ranks_on_a_node()));
  }
  LayoutRanking ranking;
  for (const VariantSearch::Outcome& each : search_each(jobs, goal, predictor)) {
    if (each.layout) {
      ranking.layouts.push_back(*each.layout);
    } else if (each.lacking_sweep) {
      ++ranking.lacking_sweep[*each.lacking_sweep];
    } else if (each.least_bytes) {
      ++ranking.too_large;
      ranking.least_memory_bytes =
          std::min(*each.least_bytes, ranking.least_memory_bytes.value_or(HUGE_VAL));
    }
  }
  std::ranges::stable_sort(ranking.layouts, {},
                           [](const PlannedLayout& layout) { return layout.step.time_us; });
  return ranking;
}

bool gains_from_uneven_stages(const PlanGoal& goal) {
  constexpr std::uint64_t kDeepestUsualPipeline = 16;
  const auto is_uneven = [&](int pp) {
    return goal.model.layers % static_cast<std::uint64_t>(pp) != 0;
  };
  return !goal.basis.uneven_stages &&
         std::ranges::any_of(
             divisors_of(goal.gpus, std::min(kDeepestUsualPipeline, goal.model.layers / 2)),
             is_uneven);
}

}  // namespace collbench
