#include "collbench/sources/traces/replay.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <utility>
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

struct GroupTraffic {
  std::uint64_t operations = 0;
  double bytes = 0;
};

// By the size of the group, where the trace gives it.
std::map<int, GroupTraffic> traffic_of(const Trace& trace) {
  std::map<int, GroupTraffic> traffic;
  for (const TracedOperation& each : trace.operations) {
    if (each.ranks > 0) {
      const int blocks = describe(each.collective).sharded ? each.ranks : 1;
      GroupTraffic& group = traffic[each.ranks];
      ++group.operations;
      // One rank alone sends nothing.
      group.bytes +=
          each.ranks == 1 ? 0 : static_cast<double>(each.count) * info(each.dtype).bytes * blocks;
    }
  }
  return traffic;
}

std::string list_traffic(const std::map<int, GroupTraffic>& traffic) {
  constexpr std::size_t kMostShown = 8;
  const auto text_of = [](const auto& group) {
    return fmt::format("{} on groups of {}", count_of(group.second.operations, "call"),
                       group.first);
  };
  return first_few(mapped(traffic, text_of), kMostShown);
}

void move_roots_within(Trace& trace, int ranks) {
  bool has_moved = false;
  for (TracedOperation& each : trace.operations) {
    has_moved = has_moved || each.root >= ranks;
    each.root %= ranks;
  }
  if (has_moved) {
    trace.notes.push_back(fmt::format("roots above {} are taken modulo {}", ranks - 1, ranks));
  }
}

}  // namespace

void note_group_sizes(Trace& trace) {
  if (const auto traffic = traffic_of(trace); traffic.size() > 1) {
    trace.notes.push_back(fmt::format(
        "the groups differ in size ({}); --ranks N lists those that a run on N ranks replays",
        list_traffic(traffic)));
  }
}

void fit_to_ranks(Trace& trace, int ranks) {
  std::map<int, GroupTraffic> traffic = traffic_of(trace);
  move_roots_within(trace, ranks);
  if (traffic.empty()) {
    trace.notes.emplace_back("the trace does not say how many ranks it had; its counts are kept");
    return;
  }
  const auto bytes_of = [](const auto& group) {
    return std::pair(group.second.bytes, group.first);
  };
  const int kept =
      traffic.contains(ranks) ? ranks : std::ranges::max_element(traffic, {}, bytes_of)->first;
  std::erase_if(trace.operations,
                [&](const TracedOperation& each) { return each.ranks > 0 && each.ranks != kept; });
  traffic.erase(kept);
  if (!traffic.empty()) {
    trace.notes.push_back(fmt::format(
        "only the collectives on groups of {} ranks are replayed; left out {}, which a run on that "
        "many ranks replays",
        kept, list_traffic(traffic)));
  }
  if (kept != ranks) {
    trace.notes.push_back(fmt::format(
        "the trace is from {} ranks and this run has {}; each call keeps its count, so the whole "
        "tensors of gathers, scatters and all-to-alls differ in size",
        kept, ranks));
  }
}

TrainingStep replay_of(std::span<const TracedOperation> operations) {
  StepBuilder builder;
  for (std::size_t number = 0; number < operations.size(); ++number) {
    builder.spread_compute(number, operations.size());
    builder.issue(StepPhase::replay, {operations[number].operation()}, Copies::none);
  }
  return builder.build();
}

}  // namespace collbench
