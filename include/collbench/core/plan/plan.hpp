#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "collbench/core/plan/script.hpp"
#include "collbench/core/workload/library_choice.hpp"
#include "collbench/core/workload/strategy.hpp"
#include "collbench/core/workload/workload.hpp"

namespace collbench {

// What cudaMalloc guarantees, so tensors that share a buffer are aligned like separate ones.
inline constexpr std::uint64_t kTensorAlignment = 256;

struct Buffer {
  std::uint64_t bytes = 0;
  Allocation allocation = Allocation::once;
};

struct Address {
  std::size_t buffer = 0;
  std::uint64_t offset = 0;  // In bytes.

  Address operator+(std::uint64_t bytes) const { return {buffer, offset + bytes}; }
  bool operator==(const Address&) const = default;
};

// Where an operation's data is before and after a launch.
struct TensorViews {
  Address input;
  Address output;
};

// A rank with no input, or no output, gives the other's address for it.
struct Call {
  Operation operation;
  Address send;
  Address receive;
  bool in_place = false;  // This rank has both, and one is a view into the other.
  Member member;          // This rank's place in the operation's group.
};

// Calls that are handed to the library together.
struct Launch {
  std::vector<Call> calls;
};

struct Segment {
  Address from;
  Address to;
  std::uint64_t bytes = 0;  // Source bytes; a conversion may write more or fewer.
};

// A change of data type during a copy. The default leaves the bytes as they are.
struct Conversion {
  DType from = DType::uint8;
  DType to = DType::uint8;

  bool converts() const { return from != to; }
};

enum class CopyKind : std::uint8_t {
  placement,  // Only brings a tensor to where the call wants it.
  pack,
  unpack,
};

// No segment overlaps another.
struct Copy {
  std::vector<Segment> segments;
  CopyKind kind = CopyKind::placement;
  Conversion conversion;
};

// A communicator, and the stream that its calls run on. What is on one stream runs in order, and
// different streams run side by side.
struct Lane {
  std::size_t stream = 0;
  std::vector<int> group;  // As in an Operation: empty for all of the case's ranks.
  LibraryChoice choice;    // A plan's own lanes have none. A back end may add lanes for its rules.

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the generated `< 0` for a pointer.
  auto operator<=>(const Lane&) const = default;
};

struct Action {
  std::size_t lane = 0;
  std::variant<Launch, Copy> work;

  // Empty for a copy.
  std::span<const Call> calls() const {
    const auto* const launch = std::get_if<Launch>(&work);
    return launch == nullptr ? std::span<const Call>() : launch->calls;
  }
};

// The actions and the tensors of one of a training step's batches.
struct Part {
  ActionRange actions;
  std::vector<TensorViews> tensors;
};

// What one rank does to run a case once. The members of a lane have the same collectives on it, in
// the same order.
struct Plan {
  Member member;
  std::vector<Buffer> buffers;       // Buffer 0 is allocated once, the others in each repeat.
  std::uint64_t staging_bytes = 0;   // The part of buffer 0 that packing adds.
  std::vector<TensorViews> tensors;  // One for each operation of the workload.
  std::vector<Action> actions;
  // Lane N is all the ranks on stream N, for each of the streams. This rank's smaller groups follow
  // in ascending order, so that no two ranks make their communicators in different orders.
  std::vector<Lane> lanes = {Lane()};
  std::size_t streams = 1;
  bool recorded = false;
  std::uint64_t batches_per_graph = 1;
  Registration registration = Registration::none;
  bool may_garble = false;
  LibraryRules library;

  std::vector<Instruction> script;  // If empty, each action runs once.
  bool computes = false;
  std::size_t marks = 0;                             // In the script.
  std::vector<Part> parts;                           // One for each batch of a training step.
  std::string_view how_to_shrink = "smaller sizes";  // Advice for when it does not fit in memory.

  std::span<const Action> actions_in(ActionRange range) const {
    return std::span(actions).first(range.end).subspan(range.first);
  }
};

// Where a library's call wants its buffers, if not where NCCL's does.
enum class BufferRule : std::uint8_t {
  none,
  result_first,  // In place, the output is at the start of the input and not at its own block.
  one_buffer,    // Out of place, the input must be copied to the output first.
  two_buffers,   // In place, the output must be received apart, and then copied into the input.
};

using BufferRules = BufferRule (*)(const Operation& operation);

// Throws InputError if buffers that move are to be recorded or registered.
Plan make_plan(const Workload& workload, const Strategy& strategy, Member member,
               BufferRules rules = nullptr);

std::uint64_t memory_bytes(const Plan& plan);

// The actions of one run, in the order in which they are issued.
std::vector<ActionRange> issued_ranges(const Plan& plan);

// The first of the plan's calls that passes the test, or null.
template <typename Test>
const Call* find_call(const Plan& plan, Test test) {
  for (const Action& action : plan.actions) {
    for (const Call& call : action.calls()) {
      if (test(call)) {
        return &call;
      }
    }
  }
  return nullptr;
}

// The buffers, the actions and the script, a line each and indented. A long plan is cut short.
std::string plan_text(const Plan& plan);

}  // namespace collbench
