#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace collbench {

// How the user asked to divide the ranks.
struct GroupSpec {
  enum class Kind : std::uint8_t { everyone, node, rail, size, stride, list, split };

  Kind kind = Kind::everyone;
  std::vector<int> numbers;  // The size, the stride, the ranks, or a split's operand.
  char operation = 0;        // A split's: one of &, |, % and /, applied to each rank.
};

// Parses `node`, `rail`, `size:K`, `stride:K` or `0,1`. Throws InputError.
GroupSpec parse_groups(std::string_view text);

// The values of NCCL_TESTS_SPLIT, such as `MOD 8`, and of NCCL_TESTS_SPLIT_MASK. Throw InputError.
GroupSpec parse_split(std::string_view text);
GroupSpec parse_split_mask(std::string_view text);

// Groups of one size that run a collective side by side. A rank that is in none of them idles.
struct Partition {
  std::string name;                      // Empty if the user asked for no groups.
  std::vector<std::vector<int>> groups;  // The job's ranks, by their rank in the group.
  int job_ranks = 1;
  std::vector<int> colours;  // Of a split: what its operation gives for each group.

  int group_size() const { return static_cast<int>(groups.front().size()); }
};

// `nodes` has a number for each rank, equal for those of one host. Throws InputError.
Partition make_partition(const GroupSpec& spec, const std::vector<int>& nodes);

}  // namespace collbench
