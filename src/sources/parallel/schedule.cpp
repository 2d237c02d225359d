#include "collbench/sources/parallel/schedule.hpp"

#include <algorithm>
#include <utility>

namespace collbench {
namespace {

bool has_one_rank(const Operation& operation) {
  return operation.group && operation.group->size() == 1;
}

}  // namespace

void Pass::compute(double flops) {
  if (auto* const last = events.empty() ? nullptr : std::get_if<Arithmetic>(&events.back())) {
    last->flops += flops;
  } else if (flops > 0) {
    events.emplace_back(Arithmetic{flops});
  }
}

void Pass::start(Communication communication) {
  if (!communication.operations.empty() && !has_one_rank(communication.operations.front())) {
    events.emplace_back(StreamWait{communication.stream, kComputeStream});
    events.emplace_back(std::move(communication));
  }
}

void Pass::await(std::size_t stream) {
  events.emplace_back(StreamWait{kComputeStream, stream});
}

void Pass::call(Parallelism kind, const Operation& operation) {
  if (!has_one_rank(operation)) {
    start({kind, {operation}});
    await();
  }
}

std::size_t RankSchedule::add(Pass pass) {
  passes.push_back(std::move(pass));
  return passes.size() - 1;
}

double RankSchedule::peak_bytes() const {
  double kept = 0;
  double most = 0;
  for (const std::size_t pass : order) {
    most = std::max(most, kept += passes[pass].kept_bytes);
  }
  return resident_bytes + most;
}

double RankSchedule::flops() const {
  const auto of_passes = mapped(passes, [](const Pass& pass) {
    return sum_of(pass.events, [](const ScheduleEvent& event) {
      const auto* const work = std::get_if<Arithmetic>(&event);
      return work == nullptr ? 0 : work->flops;
    });
  });
  return sum_of(order, [&](std::size_t pass) { return of_passes[pass]; });
}

std::size_t RankSchedule::launches() const {
  const auto of_passes = mapped(passes, [](const Pass& pass) {
    return count_where(pass.events, [](const ScheduleEvent& event) {
      return std::holds_alternative<Communication>(event);
    });
  });
  return sum_of(order, [&](std::size_t pass) { return of_passes[pass]; });
}

StridedGroup::StridedGroup(const ParallelJob& job, int rank, int stride, int size)
    : size(size), place(rank / stride % size) {
  if (size == 1 || size < job.ranks()) {
    members = std::make_shared<const std::vector<int>>(
        mapped(numbers_below(size), [&](int member) { return rank + (member - place) * stride; }));
  }
}

Operation StridedGroup::operation(CollectiveId collective, DType dtype, TensorSize count,
                                  Reduction reduction) const {
  return {collective, dtype, reduction, 0, std::move(count), members};
}

Operation message(CollectiveId direction, DType dtype, std::uint64_t count, int peer) {
  return {direction, dtype, Reduction::sum, peer, count};
}

}  // namespace collbench
