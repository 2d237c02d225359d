#pragma once

#include <cstddef>
#include <cstdint>
#include <variant>
#include <vector>

#include "collbench/plan/strategy.hpp"
#include "collbench/workload/workload.hpp"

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

struct Call {
  Operation operation;
  Address send;
  Address receive;
  bool in_place = false;
};

// Calls that are handed to the library together.
struct Launch {
  std::vector<Call> calls;
};

struct Segment {
  Address from;
  Address to;
  std::uint64_t bytes = 0;
};

struct Copy {
  std::vector<Segment> segments;
};

// The steps of one lane run in order; different lanes run side by side.
struct Step {
  std::size_t lane = 0;
  std::variant<Launch, Copy> action;
};

// One rank's recipe for a batch. Every rank has the same launches in the same order.
struct Plan {
  std::vector<Buffer> buffers;
  std::vector<TensorViews> tensors;  // One for each operation of the workload.
  std::vector<Step> steps;
  std::size_t lanes = 1;
  bool recorded = false;
};

// Throws InputError for a recorded strategy with buffers that move.
Plan make_plan(const Workload& workload, const Strategy& strategy, Member member);

std::uint64_t memory_bytes(const Plan& plan);

}  // namespace collbench
