// The order of a plan's actions, if they do not simply run once each, and the compute beside
// them. Compute has a lane of its own, and touches none of the plan's buffers.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <variant>

#include "collbench/core/workload/streams.hpp"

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
  std::size_t stream = 0;  // That of their lanes, or 0 if they use several.
};

// A slice is a back end's fixed piece of arithmetic.
struct Compute {
  std::uint64_t slices = 0;
};

// Records the time at which all that stream 0 was given so far has ended.
struct Mark {};

using Instruction = std::variant<Issue, Compute, StreamWait, Mark>;

}  // namespace collbench
