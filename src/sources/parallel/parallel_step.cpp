#include "collbench/sources/parallel/parallel_step.hpp"

#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"

namespace collbench {
namespace {

// A step file has one call for a collective's tensors, and only the rank's own row of a matrix.
std::vector<FileCall> file_calls_of(const Communication& launch, Member member) {
  const std::string kind(name_of(launch.kind));
  if (describe(launch.operations.front().collective).has_peer) {
    bool joins = false;
    return mapped(launch.operations, [&](const Operation& each) {
      return FileCall{each, kind, std::exchange(joins, true)};
    });
  }
  Operation call = as_one_call(launch.operations);
  if (describe(call.collective).takes_matrix) {
    const Member place = call.place_of(member);
    const auto peers = static_cast<std::uint64_t>(place.ranks);
    call.size = TensorSize::uneven(mapped(numbers_below(peers), [&](std::uint64_t peer) {
      return call.size.of(static_cast<std::uint64_t>(place.rank) * peers + peer);
    }));
  }
  return {{call, kind}};
}

RankSchedule limited_schedule(const Transformer& model, const ParallelJob& job, int rank) {
  RankSchedule schedule = describe(job.framework).schedule(model, job, rank);
  if (schedule.launches() > kMaxTensors) {
    throw InputError("a rank's step is past the limit of {} calls; use fewer --microbatches",
                     kMaxTensors);
  }
  return schedule;
}

// Every process needs its own rank, and to describe the step, the same sample of the others. The
// first ranks of each stage have every size of call: the rest differ from them only in their
// groups. The own rank comes last, so that it does not change how the rows are numbered.
std::vector<int> ranks_to_build(const ParallelJob& job, int own_rank) {
  const int distinct = std::min(job.ranks_in_a_stage(), job.tp * job.cp * job.ep);
  std::vector<int> ranks = mapped(numbers_below(job.pp * distinct), [&](int number) {
    return number / distinct * job.ranks_in_a_stage() + number % distinct;
  });
  if (own_rank % job.ranks_in_a_stage() >= distinct) {
    ranks.push_back(own_rank);
  }
  return ranks;
}

// Only the sends and receives between stages are left, with one element each.
RankSchedule bare_pipeline_of(RankSchedule schedule) {
  for (Pass& pass : schedule.passes) {
    std::erase_if(pass.events, [](const ScheduleEvent& event) {
      const auto* const launch = std::get_if<Communication>(&event);
      return launch != nullptr && !launch->joins_stages();
    });
    for (ScheduleEvent& event : pass.events) {
      if (auto* const launch = std::get_if<Communication>(&event)) {
        std::ranges::for_each(launch->operations, [](Operation& each) { each.size = 1; });
      }
    }
  }
  return schedule;
}

std::shared_ptr<const TrainingStep> step_of_schedules(const ParallelJob& job,
                                                      const std::vector<int>& ranks,
                                                      const std::vector<RankSchedule>& schedules) {
  const double most_flops = std::ranges::max(mapped(schedules, &RankSchedule::flops));
  StepBuilder builder;
  std::map<int, std::vector<Cue>> cues_by_rank;
  for (std::size_t number = 0; number < ranks.size(); ++number) {
    std::vector<Cue>& cues = cues_by_rank[ranks[number]];
    for (const std::size_t pass : schedules[number].order) {
      for (const ScheduleEvent& event : schedules[number].passes[pass].events) {
        if (const auto* const launch = std::get_if<Communication>(&event)) {
          builder.issue(StepPhase::none, launch->operations, launch->copies,
                        std::string(name_of(launch->kind)), launch->stream);
          cues.emplace_back(NextTransfer());
        } else if (const auto* const work = std::get_if<Arithmetic>(&event)) {
          cues.emplace_back(ComputeShare{work->flops / most_flops});
        } else {
          cues.emplace_back(std::get<StreamWait>(event));
        }
      }
    }
    builder.finish_rank(ranks[number]);
  }
  TrainingStep step = builder.build(job.ranks());
  step.cues_by_rank = std::move(cues_by_rank);
  return std::make_shared<const TrainingStep>(std::move(step));
}

}  // namespace

std::vector<FileCall> calls_of_rank(const Transformer& model, const ParallelJob& job, int rank) {
  const RankSchedule schedule = limited_schedule(model, job, rank);
  const auto passes = mapped(schedule.passes, [&](const Pass& pass) {
    std::vector<FileCall> calls;
    for (const ScheduleEvent& event : pass.events) {
      if (const auto* const launch = std::get_if<Communication>(&event)) {
        append(calls, file_calls_of(*launch, {rank, job.ranks()}));
      }
    }
    return calls;
  });
  std::vector<FileCall> calls;
  for (const std::size_t pass : schedule.order) {
    append(calls, passes[pass]);
  }
  return calls;
}

StepCase parallel_step(const std::string& name, const Transformer& model, const ParallelJob& job,
                       int own_rank) {
  if (job.ranks() == 1) {
    throw InputError("a job of one rank makes no calls; use more, with a degree such as --tp 2");
  }
  const std::vector<int> ranks = ranks_to_build(job, own_rank);
  const auto schedules =
      mapped(ranks, [&](int rank) { return limited_schedule(model, job, rank); });
  return {.name = name,
          .step = step_of_schedules(job, ranks, schedules),
          .sharding = std::string(describe(job.framework).name),
          .bucket_bytes = job.bucket_bytes,
          .dtype = job.dtype,
          .settings = settings_of(job),
          .bare_pipeline = job.pp > 1
                               ? step_of_schedules(job, ranks, mapped(schedules, bare_pipeline_of))
                               : nullptr};
}

}  // namespace collbench
