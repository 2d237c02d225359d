#include "collbench/core/workload/partition.hpp"

#include <fmt/format.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <map>
#include <set>

#include "collbench/base/errors.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

using Kind = GroupSpec::Kind;

int parse_number(std::string_view digits, std::uint64_t least, std::string_view text) {
  const auto number = parse_digits(trim(digits));
  if (!number || *number < least || *number > INT_MAX) {
    throw InputError(
        "{} is not supported; use node, rail, size:K or stride:K with K from 1, or a "
        "list of ranks such as 0,1",
        quote(text));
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
    case Kind::split:  // As in an imported log, which does not show the operation.
      return "split";
    default:
      return joined(spec.numbers, ",");
  }
}

int split_colour(const GroupSpec& spec, int rank) {
  const int operand = spec.numbers.front();
  switch (spec.operation) {
    case '&':
      return rank & operand;
    case '|':
      return rank | operand;
    case '%':
      return rank % operand;
    default:
      return rank / operand;
  }
}

Partition divide(const GroupSpec& spec, const std::vector<int>& nodes) {
  std::map<int, std::vector<int>> by_colour;
  std::map<int, int> ranks_on_node;
  for (int rank = 0; rank < static_cast<int>(nodes.size()); ++rank) {
    const int node = nodes[static_cast<std::size_t>(rank)];
    const int local_rank = ranks_on_node[node]++;
    int colour = 0;
    if (spec.kind == Kind::node || spec.kind == Kind::rail) {
      colour = spec.kind == Kind::node ? node : local_rank;
    } else if (spec.kind == Kind::split) {
      colour = split_colour(spec, rank);
    } else if (spec.kind != Kind::everyone) {
      colour = spec.kind == Kind::size ? rank / spec.numbers.front() : rank % spec.numbers.front();
    }
    by_colour[colour].push_back(rank);
  }
  const bool is_split = spec.kind == Kind::split;
  Partition partition{.name = is_split && by_colour.size() == 1 ? "" : name_of(spec),
                      .job_ranks = static_cast<int>(nodes.size())};
  for (auto& entry : by_colour) {
    partition.groups.push_back(std::move(entry.second));
    if (is_split) {
      partition.colours.push_back(entry.first);
    }
  }
  return partition;
}

// Reads the operand with strtoul. Returns nothing if text is left over or the value is too large,
// or for a division by zero.
std::optional<GroupSpec> split_by(char operation, std::string_view operand, int base) {
  const std::string digits(trim(operand));
  char* end = nullptr;
  const unsigned long value = std::strtoul(digits.c_str(), &end, base);
  const bool divides = operation == '%' || operation == '/';
  if (digits.empty() || *end != '\0' || value > (divides ? INT_MAX : UINT_MAX) ||
      (divides && value == 0)) {
    return std::nullopt;
  }
  return operation == '&' && value == 0
             ? GroupSpec{}
             : GroupSpec{Kind::split, {static_cast<int>(value & INT_MAX)}, operation};
}

void check_numbers(const GroupSpec& spec, int ranks) {
  const std::string job = count_of(ranks, "rank");
  for (const int number : spec.numbers) {
    if (spec.kind == Kind::list && number >= ranks) {
      throw InputError("--groups: there is no rank {} in a job of {}; ranks count from 0", number,
                       job);
    }
    if ((spec.kind == Kind::size || spec.kind == Kind::stride) && ranks % number != 0) {
      throw InputError("--groups {}: {} does not divide the job's {}; choose a number that does",
                       name_of(spec), number, job);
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
      throw InputError("rank {} is listed twice; name each once", spec.numbers.back());
    }
  }
  return spec;
}

GroupSpec parse_split(std::string_view text) {
  constexpr auto kOperations = std::to_array<std::pair<std::string_view, char>>(
      {{"and", '&'}, {"or", '|'}, {"mod", '%'}, {"div", '/'}});
  const std::string lower = lower_case(trim(text));
  std::optional<GroupSpec> spec;
  if (lower == "0" || lower == "0x0") {
    spec.emplace();
  }
  for (const auto& operation : kOperations) {
    const bool is_word = lower.starts_with(operation.first);
    if (is_word || lower.starts_with(operation.second)) {
      const auto operand =
          trim(std::string_view(lower).substr(is_word ? operation.first.size() : 1));
      spec = operand.starts_with("0b") ? split_by(operation.second, operand.substr(2), 2)
                                       : split_by(operation.second, operand, 0);
    }
  }
  if (!spec) {
    throw InputError(
        "{} is no split; write AND, OR, MOD or DIV and a number, as in \"AND 0x7\" or \"MOD 8\"",
        quote(text));
  }
  return *spec;
}

GroupSpec parse_split_mask(std::string_view text) {
  constexpr int kHexadecimal = 16;
  if (const auto spec = split_by('&', text, kHexadecimal)) {
    return *spec;
  }
  throw InputError("{} is no hexadecimal mask; write one like 0x7", quote(text));
}

Partition make_partition(const GroupSpec& spec, const std::vector<int>& nodes) {
  const auto ranks = static_cast<int>(nodes.size());
  check_numbers(spec, ranks);
  Partition partition = spec.kind == Kind::list ? Partition{name_of(spec), {spec.numbers}, ranks}
                                                : divide(spec, nodes);
  for (const std::vector<int>& group : partition.groups) {
    // They would move different numbers of bytes, so their times could not be compared.
    if (group.size() != partition.groups.front().size()) {
      const bool is_split = spec.kind == Kind::split;
      throw InputError("{} gives groups of different sizes ({}; {}); start {}",
                       is_split ? "NCCL_TESTS_SPLIT" : "--groups " + partition.name,
                       list_ranks(partition.groups.front()), list_ranks(group),
                       is_split ? "a number of ranks that it divides evenly"
                                : "the same number of ranks on each host");
    }
  }
  return partition;
}

}  // namespace collbench
