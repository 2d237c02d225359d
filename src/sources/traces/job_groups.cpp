// What the traces of a job's ranks say of each other's groups.
#include <set>

#include "collbench/sources/traces/groups.hpp"

namespace collbench {
namespace {

// A group of unknown ranks is taken to be all the job's, or a block of consecutive ones.
void assume_ranks(TracedGroup& group, std::optional<int> rank, int job_ranks) {
  group.is_assumed = group.size != job_ranks && group.size != 1 && job_ranks > 2;
  group.size = group.size > 0 ? group.size : job_ranks;
  if (group.size > 0 && job_ranks % group.size == 0) {
    group.ranks = strided_ranks(rank.value_or(0) / group.size * group.size, 1, group.size);
  }
}

void settle_all_to_alls(Trace& trace) {
  for (TracedCall& call : trace.calls) {
    const auto ranks = static_cast<std::uint64_t>(trace.group_of(call).size);
    if (call.collective == CollectiveId::alltoallv && !call.is_uneven && ranks > 0 &&
        call.count % ranks == 0) {
      call.collective = CollectiveId::alltoall;
      call.count /= ranks;
    }
    call.parts = ranks == 0 || trace.parts[call.parts].size() == ranks ? call.parts : 0;
  }
}

bool lacks_group(const Trace& trace, const TracedCall& call) {
  return trace.group_of(call).name.empty() && trace.group_of(call).ranks.empty();
}

void assume_group(Trace& trace, TracedCall& call, std::uint32_t group) {
  call.group = group;
  trace.groups[group].is_assumed = true;
}

// The sends and receives that lack a group and would have no partner if they were on each rank's
// Nth group, within which their peers count.
std::int64_t unpaired_on(std::span<const Trace> traces, std::size_t nth) {
  std::map<std::pair<int, int>, std::int64_t> balance;  // Sends less receives.
  std::int64_t unpaired = 0;
  for (const Trace& trace : traces) {
    const int own = trace.rank.value_or(0);
    const std::vector<int>& ranks =
        trace.groups[nth < trace.listed_groups.size() ? trace.listed_groups[nth] : 0].ranks;
    for (const TracedCall& call : trace.calls) {
      if (!call.has_peer() || !lacks_group(trace, call)) {
        continue;
      }
      const auto place = static_cast<std::size_t>(call.root);
      if (place >= ranks.size() || ranks[place] == own) {
        unpaired += 2;
      } else if (call.collective == CollectiveId::send) {
        ++balance[{own, ranks[place]}];
      } else {
        --balance[{ranks[place], own}];
      }
    }
  }
  return unpaired + sum_of(balance, [](const auto& each) { return std::abs(each.second); });
}

// Pipelines have their messages on one group, and ranks create their groups in one order.
void find_group_of_messages(std::span<Trace> traces) {
  constexpr std::size_t kMostTried = 16;
  const auto unpaired =
      mapped(numbers_below(std::min(traces.front().listed_groups.size(), kMostTried)),
             [&](std::size_t nth) { return unpaired_on(traces, nth); });
  const auto best = static_cast<std::size_t>(std::ranges::min_element(unpaired) - unpaired.begin());
  for (Trace& trace : traces) {
    for (TracedCall& call : trace.calls) {
      if (best > 0 && best < trace.listed_groups.size() && call.has_peer() &&
          lacks_group(trace, call)) {
        assume_group(trace, call, trace.listed_groups[best]);
      }
    }
  }
}

// A collective of a size that only the ranks of one group ever call is that group's.
void find_groups_by_callers(std::span<Trace> traces) {
  std::map<std::pair<CollectiveId, std::uint64_t>, std::set<int>> callers;
  const auto is_open = [](const Trace& trace, const TracedCall& call) {
    return lacks_group(trace, call) && !call.has_peer() && !describe(call.collective).exchanges;
  };
  for (const Trace& trace : traces) {
    for (const TracedCall& call : trace.calls) {
      callers[{call.collective, is_open(trace, call) ? call.count : 0}].insert(
          trace.rank.value_or(0));
    }
  }
  for (Trace& trace : traces) {
    for (TracedCall& call : trace.calls) {
      const auto found = callers.find({call.collective, call.count});
      for (const std::uint32_t group : trace.listed_groups) {
        if (is_open(trace, call) && found->second.size() < traces.size() &&
            std::ranges::equal(found->second, trace.groups[group].ranks)) {
          assume_group(trace, call, group);
        }
      }
    }
  }
}

}  // namespace

void complete_groups(std::span<Trace> traces, int job_ranks) {
  std::map<std::string, std::vector<int>> users;
  for (const Trace& trace : traces) {
    for (const TracedGroup& group : trace.groups) {
      users[group.name].push_back(trace.rank.value_or(0));
    }
  }
  const bool has_all = std::ssize(traces) == job_ranks;
  find_group_of_messages(traces);
  if (has_all && traces.front().listed_groups.size() > 1) {
    find_groups_by_callers(traces);
  }
  for (Trace& trace : traces) {
    std::uint64_t members = 0;
    for (TracedGroup& group : trace.groups) {
      const std::vector<int>& named = users[group.name];
      if (!group.ranks.empty()) {
        continue;
      }
      if (!group.name.empty() && (group.size == 0 ? has_all : group.size == std::ssize(named))) {
        group.ranks = named;
        group.size = static_cast<int>(named.size());
      } else {
        assume_ranks(group, trace.rank, job_ranks);
      }
      require_room_for_members(members += group.ranks.size());
    }
    settle_all_to_alls(trace);
  }
}

}  // namespace collbench
