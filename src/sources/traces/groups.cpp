#include "collbench/sources/traces/groups.hpp"

#include <set>

#include "collbench/base/limits.hpp"
#include "collbench/sources/traces/calls.hpp"

namespace collbench {

std::vector<int> strided_ranks(int first, int stride, int size) {
  return mapped(numbers_below(size), [&](int place) { return first + place * stride; });
}

void require_room_for_members(std::uint64_t members) {
  if (members > kMaxTensorsInAllCases) {
    throw InputError("its groups are past the limit of {} members in all; it is damaged",
                     kMaxTensorsInAllCases);
  }
}

std::uint32_t GroupTable::find(std::string_view name, int size) {
  constexpr std::size_t kMostGroups = 100'000;
  constexpr std::size_t kLongestName = 200;
  name = name.substr(0, kLongestName);
  std::vector<TracedGroup>& groups = trace_->groups;
  const auto [entry, is_new] = places_.try_emplace({std::string(name), name.empty() ? size : 0},
                                                   static_cast<std::uint32_t>(groups.size()));
  if (is_new) {
    if (groups.size() > kMostGroups) {
      throw InputError("it is past the limit of {} process groups; it is damaged", kMostGroups);
    }
    groups.push_back({std::string(name)});
  }
  if (TracedGroup& group = groups[entry->second]; group.size == 0) {
    group.size = size;
    require_room_for_members(members_ += static_cast<std::uint64_t>(size));
  }
  return entry->second;
}

void GroupTable::set_ranks(std::uint32_t group, const Json& ranks) {
  TracedGroup& known = trace_->groups[group];
  if (group == 0 || !known.ranks.empty()) {
    return;
  }
  const std::vector<std::uint64_t> numbers = numbers_in(ranks);
  if (!numbers.empty() && std::ranges::max(numbers) < kMaxRanks &&
      std::set(numbers.begin(), numbers.end()).size() == numbers.size()) {
    known.ranks = mapped(numbers, [](std::uint64_t rank) { return static_cast<int>(rank); });
    known.size = static_cast<int>(numbers.size());
  }
}

void GroupTable::set_stride(std::uint32_t group, const Json& start, const Json& stride) {
  TracedGroup& known = trace_->groups[group];
  const std::uint64_t first = count_in(start).value_or(kMaxRanks);
  const std::uint64_t step = std::min(count_in(stride).value_or(0), kMaxRanks);
  if (known.ranks.empty() && known.size > 0 && step > 0 && first < kMaxRanks &&
      first + step * static_cast<std::uint64_t>(known.size - 1) < kMaxRanks) {
    known.ranks = strided_ranks(static_cast<int>(first), static_cast<int>(step), known.size);
  }
}

void GroupTable::list_groups(const Json& config) {
  for (const Json& each : items_of(config)) {
    const Json& size = member_of(each, find_member(each, "pg_size") ? "pg_size" : "group_size");
    const std::uint32_t group =
        find(string_of(member_of(each, "pg_name")), rank_in(size).value_or(0));
    set_ranks(group, member_of(each, "ranks"));
    if (string_of(member_of(each, "pg_desc")) == "default_pg") {
      set_stride(group, Json(0), Json(1));
      trace_->job_ranks = trace_->groups[group].size;
    }
    add_once(trace_->listed_groups, group);
  }
}

// If some threads did no work, the idle groups are taken to be the earliest: the default group
// exists whether or not it is used, and others are made to be used.
std::map<std::uint64_t, std::uint32_t> GroupTable::groups_of_threads(
    const std::map<std::uint64_t, int>& sizes) {
  constexpr std::size_t kThreadsOfAGroup = 2;
  std::map<std::uint64_t, std::uint32_t> groups;
  auto thread = sizes.rbegin();
  for (auto left = trace_->listed_groups; !left.empty(); left.pop_back()) {
    for (std::size_t taken = 0;
         taken < kThreadsOfAGroup && thread != sizes.rend() &&
         (thread->second == 0 || thread->second == trace_->groups[left.back()].size);
         ++taken) {
      groups[(thread++)->first] = left.back();
    }
  }
  if (thread != sizes.rend() || sizes.size() <= kThreadsOfAGroup) {
    return {};
  }
  for (const auto& each : groups) {
    trace_->groups[each.second].is_assumed =
        sizes.size() < kThreadsOfAGroup * trace_->listed_groups.size();
  }
  return groups;
}

void GroupTable::finish() {
  std::map<int, std::set<std::vector<int>>> fitting;  // By size, and all of them under 0.
  for (const std::uint32_t place : trace_->listed_groups) {
    for (const int size : {0, trace_->groups[place].size}) {
      fitting[size].insert(trace_->groups[place].ranks);
    }
  }
  for (TracedGroup& group : trace_->groups) {
    const std::set<std::vector<int>>& lists = fitting[group.size];
    if (group.name.empty() && group.ranks.empty() && lists.size() == 1 && !lists.begin()->empty()) {
      group.ranks = *lists.begin();
      group.size = static_cast<int>(group.ranks.size());
    }
  }
}

}  // namespace collbench
