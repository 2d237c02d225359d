#include "collbench/workload/partition.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <climits>
#include <map>
#include <set>

#include "collbench/workload/errors.hpp"
#include "collbench/workload/text.hpp"

namespace collbench {
namespace {

using Kind = GroupSpec::Kind;

int parse_number(std::string_view digits, std::uint64_t least, std::string_view text) {
  const auto number = parse_digits(trim(digits));
  if (!number || *number < least || *number > INT_MAX) {
    throw InputError(
        fmt::format("{} is not supported; use node, rail, size:K or stride:K with K from 1, or a "
                    "list of ranks such as 0,1",
                    quote(text)));
  }
  return static_cast<int>(*number);
}

std::string name_of(const GroupSpec& spec) {
  switch (spec.kind) {
    case Kind::node:
      return "node";
    case Kind::rail:
      return "rail";
    case Kind::size:
      return fmt::format("size:{}", spec.numbers.front());
    case Kind::stride:
      return fmt::format("stride:{}", spec.numbers.front());
    default:
      return fmt::format("{}", fmt::join(spec.numbers, ","));
  }
}

std::vector<std::vector<int>> divide(const GroupSpec& spec, const std::vector<int>& nodes) {
  std::map<int, std::vector<int>> by_colour;
  std::map<int, int> ranks_on_node;
  for (int rank = 0; rank < static_cast<int>(nodes.size()); ++rank) {
    const int node = nodes[static_cast<std::size_t>(rank)];
    const int local_rank = ranks_on_node[node]++;
    int colour = 0;
    if (spec.kind == Kind::node || spec.kind == Kind::rail) {
      colour = spec.kind == Kind::node ? node : local_rank;
    } else if (spec.kind != Kind::everyone) {
      colour = spec.kind == Kind::size ? rank / spec.numbers.front() : rank % spec.numbers.front();
    }
    by_colour[colour].push_back(rank);
  }
  std::vector<std::vector<int>> groups;
  groups.reserve(by_colour.size());
  for (auto& entry : by_colour) {
    groups.push_back(std::move(entry.second));
  }
  return groups;
}

void check_numbers(const GroupSpec& spec, int ranks) {
  const std::string job = count_of(static_cast<std::uint64_t>(ranks), "rank");
  for (const int number : spec.numbers) {
    if (spec.kind == Kind::list && number >= ranks) {
      throw InputError(fmt::format(
          "--groups: there is no rank {} in a job of {}; ranks count from 0", number, job));
    }
    if (spec.kind != Kind::list && ranks % number != 0) {
      throw InputError(
          fmt::format("--groups {}: {} does not divide the job's {}; choose a number that does",
                      name_of(spec), number, job));
    }
  }
}

}  // namespace

GroupSpec parse_groups(std::string_view text) {
  const std::string lower = lower_case(trim(text));
  if (lower == "node" || lower == "rail") {
    return {lower == "node" ? Kind::node : Kind::rail};
  }
  if (lower.starts_with("size:") || lower.starts_with("stride:")) {
    return {lower.starts_with("size:") ? Kind::size : Kind::stride,
            {parse_number(lower.substr(lower.find(':') + 1), 1, text)}};
  }
  GroupSpec spec{Kind::list};
  std::set<int> seen;
  for (const std::string_view item : split(lower, ',')) {
    if (!seen.insert(spec.numbers.emplace_back(parse_number(item, 0, text))).second) {
      throw InputError(fmt::format("rank {} is listed twice; name each once", spec.numbers.back()));
    }
  }
  return spec;
}

Partition make_partition(const GroupSpec& spec, const std::vector<int>& nodes) {
  const auto ranks = static_cast<int>(nodes.size());
  check_numbers(spec, ranks);
  Partition partition{
      name_of(spec),
      spec.kind == Kind::list ? std::vector<std::vector<int>>{spec.numbers} : divide(spec, nodes),
      ranks};
  for (const std::vector<int>& group : partition.groups) {
    // They would move different numbers of bytes, so their times could not be compared.
    if (group.size() != partition.groups.front().size()) {
      throw InputError(
          fmt::format("--groups {} gives groups of different sizes ({}; {}); start the same number "
                      "of ranks on each host",
                      partition.name, list_ranks(partition.groups.front()), list_ranks(group)));
    }
  }
  return partition;
}

}  // namespace collbench
