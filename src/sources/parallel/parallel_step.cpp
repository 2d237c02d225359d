#include "collbench/sources/parallel/parallel_step.hpp"

#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"

namespace collbench {
namespace {

// A step file has one call for a collective's tensors, and only the rank's own row of a matrix.
std::vector<FileCall> file_calls_of(const Communication& launch, Member member) {
  const std::string kind(name_of(launch.kind));
  Operation call = launch.operations.front();
  if (describe(call.collective).has_peer) {
    bool joins = false;
    return mapped(launch.operations, [&](const Operation& each) {
      return FileCall{each, kind, std::exchange(joins, true)};
    });
  }
  if (describe(call.collective).takes_matrix) {
    const Member place = call.place_of(member);
    const auto peers = static_cast<std::uint64_t>(place.ranks);
    call.size = TensorSize::uneven(mapped(numbers_below(peers), [&](std::uint64_t peer) {
      return call.size.of(static_cast<std::uint64_t>(place.rank) * peers + peer);
    }));
  } else {
    call.size =
        sum_of(launch.operations, [](const Operation& each) { return each.size.largest(); });
  }
  return {{call, kind}};
}

}  // namespace

std::vector<FileCall> calls_of_rank(const Transformer& model, const ParallelJob& job, int rank) {
  const RankSchedule schedule = describe(job.framework).schedule(model, job, rank);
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
    if (calls.size() > kMaxTensors) {
      throw InputError("a rank's step is past the limit of {} calls; use fewer --microbatches",
                       kMaxTensors);
    }
  }
  return calls;
}

}  // namespace collbench
