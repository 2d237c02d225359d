// The order of a plan's actions, if they do not simply run once each, and the compute beside
// them. Compute has a lane of its own, and touches none of the plan's buffers.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <variant>

namespace collbench {

struct ActionRange {
  std::size_t first = 0;
  std::size_t end = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the generated `< 0` for a pointer.
  auto operator<=>(const ActionRange&) const = default;
};

// Enqueues these actions on their lanes.
struct Issue {
  ActionRange actions;
};

// A slice is a back end's fixed piece of arithmetic.
struct Compute {
  std::uint64_t slices = 0;
};

// Holds back the other side's later work until all that this side was given so far is done.
enum class Wait : std::uint8_t { for_compute, for_communication };

// Records the time at which all communication issued so far has ended.
struct Mark {};

using Instruction = std::variant<Issue, Compute, Wait, Mark>;

}  // namespace collbench
