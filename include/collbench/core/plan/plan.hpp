#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "collbench/core/plan/script.hpp"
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
};

// Calls that are handed to the library together.
struct Launch {
  std::vector<Call> calls;
};

struct Segment {
  Address from;
  Address to;
  std::uint64_t bytes = 0;  // Those read.
};

// The default leaves the bytes as they are.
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

// The steps of one lane run in order; different lanes run side by side.
struct Step {
  std::size_t lane = 0;
  std::variant<Launch, Copy> action;
};

// The steps and the tensors of one of a training step's batches.
struct Part {
  StepRange steps;
  std::vector<TensorViews> tensors;
};

// One rank's recipe for a batch. Every rank has the same launches in the same order.
struct Plan {
  Member member;
  std::vector<Buffer> buffers;       // The first lasts, and the others are new in each repeat.
  std::uint64_t staging_bytes = 0;   // The part of the first that packing adds.
  std::vector<TensorViews> tensors;  // One for each operation of the workload.
  std::vector<Step> steps;
  std::size_t lanes = 1;
  bool recorded = false;
  std::uint64_t batches_per_graph = 1;
  Registration registration = Registration::none;
  bool may_garble = false;

  std::vector<Cue> script;  // If empty, each step runs once.
  bool computes = false;
  std::size_t marks = 0;  // In the script.
  std::vector<Part> parts;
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
std::size_t count_calls(const Plan& plan);

// The first of the plan's calls that passes the test, or null.
template <typename Test>
const Call* find_call(const Plan& plan, Test test) {
  for (const Step& step : plan.steps) {
    if (const auto* launch = std::get_if<Launch>(&step.action)) {
      for (const Call& call : launch->calls) {
        if (test(call)) {
          return &call;
        }
      }
    }
  }
  return nullptr;
}

template <typename Visit>
void for_each_call(const Plan& plan, Visit visit) {
  find_call(plan, [&](const Call& call) {
    visit(call);
    return false;
  });
}

// The buffers, the steps and the script, a line each and indented. A long plan is cut short.
std::string plan_text(const Plan& plan);

}  // namespace collbench
