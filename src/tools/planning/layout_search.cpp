#include "collbench/tools/planning/layout_search.hpp"

#include <algorithm>

#include "collbench/base/limits.hpp"

namespace collbench {
namespace {

// These bound the search, and docs/plan.md states them.
constexpr int kMostContextRanks = 32;
constexpr int kMostVirtualStages = 8;
constexpr std::size_t kMostInterleavings = 3;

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
std::vector<ParallelJob> degrees_to_try(const PlanGoal& goal, FrameworkId framework) {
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
  vary(&ParallelJob::tp, model.heads);
  vary(&ParallelJob::pp, model.layers);
  vary(&ParallelJob::cp, kMostContextRanks);
  vary(&ParallelJob::ep, std::clamp<std::uint64_t>(model.experts.count, 1, kMaxExpertRanks));
  vary(&ParallelJob::fsdp, is_megatron ? 1 : goal.global_batch);
  for (ParallelJob& job : jobs) {
    job.framework = framework;
    job.dp = goal.gpus / job.ranks();
    job.skew = std::min<double>(job.skew, job.ep);
    job.sequence_parallel = is_megatron && job.tp > 1;
    job.distributed_optimizer = job.overlap_grad_reduce = is_megatron && job.dp * job.cp > 1;
  }
  // Without sharding, torchtitan keeps even Adam's state in bfloat16 beside these two degrees. That
  // would fit where other layouts do not, but it is not the same training.
  std::erase_if(jobs, [&](const ParallelJob& job) {
    return !is_megatron && job.fsdp * job.cp == 1 && job.tp * job.pp > 1;
  });
  return jobs;
}

// The micro-batches and interleavings that the framework accepts, the simplest first.
std::vector<ParallelJob> variants_of(ParallelJob job, const PlanGoal& goal) {
  const auto replicas = static_cast<std::uint64_t>(job.dp) * static_cast<std::uint64_t>(job.fsdp);
  std::vector<ParallelJob> variants;
  for (job.micro_batch = 1;
       goal.global_batch % (replicas * job.micro_batch) == 0 && job.micro_batch <= kMaxMicroBatch;
       job.micro_batch *= 2) {
    job.microbatches = goal.global_batch / replicas / job.micro_batch;
    const std::size_t most = variants.size() + kMostInterleavings;
    for (job.virtual_stages = 1; job.virtual_stages <= (job.pp > 1 ? kMostVirtualStages : 1) &&
                                 variants.size() < most && job.microbatches <= kMaxMicrobatches;
         ++job.virtual_stages) {
      const auto stages =
          static_cast<std::uint64_t>(job.pp) * static_cast<std::uint64_t>(job.virtual_stages);
      job.uneven_stages = goal.basis.uneven_stages && goal.model.layers % stages != 0;
      if (!describe(job.framework).objection(goal.model, job)) {
        variants.push_back(job);
      }
    }
  }
  return variants;
}

class LayoutSearch {
 public:
  LayoutSearch(const PlanGoal& goal, Predictor& predictor)
      : goal_(goal), predictor_(predictor), scenario_{1 / (goal.tflops * 1e6)} {}

  void add(const ParallelJob& degrees) {
    best_.reset();
    least_bytes_.reset();
    lacking_.reset();
    const std::vector<ParallelJob> variants = variants_of(degrees, goal_);
    for (const bool recomputes : {false, true}) {
      // Memory only grows with the micro-batch, so the search ends at the first that never fits.
      for (const auto& alike : grouped_by(variants, &ParallelJob::micro_batch)) {
        const auto fitting = count_where(alike, [&](ParallelJob job) {
          job.recomputes = recomputes;
          return try_variant(job);
        });
        if (fitting == 0) {
          break;
        }
      }
    }
    if (best_) {
      ranking.layouts.push_back(in_detail(best_->job, best_->simulation));
    } else if (lacking_) {
      ++ranking.lacking_sweep[*lacking_];
    } else if (least_bytes_) {
      ++ranking.too_large;
      ranking.least_memory_bytes =
          std::min(*least_bytes_, ranking.least_memory_bytes.value_or(*least_bytes_));
    }
  }

  LayoutRanking ranking;

 private:
  struct Variant {
    ParallelJob job;
    StepSimulation simulation;
    double step_us;
  };

  // Returns whether it fits in memory.
  bool try_variant(const ParallelJob& job) {
    StepSimulation simulation(goal_.model, job);
    const double bytes = simulation.memory_bytes();
    least_bytes_ = std::min(bytes, least_bytes_.value_or(bytes));
    if (bytes > kUsableMemoryShare * static_cast<double>(goal_.gpu_bytes)) {
      return false;
    }
    const double to_beat_us = best_ ? best_->step_us * (1 - kLeastGain) : HUGE_VAL;
    try {
      if (simulation.flops() * scenario_.us_per_flop < to_beat_us) {
        simulation.time_calls(predictor_);
        if (const double step_us = simulation.time_us(scenario_); step_us < to_beat_us) {
          best_ = {job, std::move(simulation), step_us};
        }
      }
    } catch (const MissingSweep& missing) {
      lacking_ = lacking_.value_or(missing.command);
    }
    return true;
  }

  // A kind's exposed time is what the step gains in length when its calls begin to take time.
  PlannedLayout in_detail(const ParallelJob& job, const StepSimulation& simulation) const {
    PlannedLayout layout{.job = job,
                         .step = simulation.estimate(scenario_),
                         .compute_us = simulation.flops() * scenario_.us_per_flop,
                         .communication_us = simulation.time_us({}),
                         .memory_bytes = simulation.memory_bytes()};
    Scenario partial{scenario_.us_per_flop, KindSet()};
    double so_far_us = simulation.time_us(partial);
    layout.bubble_us = job.pp > 1 ? std::max(0.0, so_far_us - layout.compute_us) : 0;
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
  // These are about the variants of the present degrees.
  std::optional<Variant> best_;
  std::optional<double> least_bytes_;
  std::optional<std::string> lacking_;
};

}  // namespace

LayoutRanking rank_layouts(const PlanGoal& goal, Predictor& predictor) {
  LayoutSearch search(goal, predictor);
  for (const FrameworkId framework : goal.frameworks) {
    for (const ParallelJob& degrees : degrees_to_try(goal, framework)) {
      search.add(degrees);
    }
  }
  std::ranges::stable_sort(search.ranking.layouts, {},
                           [](const PlannedLayout& layout) { return layout.step.time_us; });
  return std::move(search.ranking);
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
