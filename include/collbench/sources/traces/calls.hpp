// Turns what a trace records about a call into an operation.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "collbench/base/json.hpp"
#include "collbench/sources/traces/trace.hpp"

namespace collbench {

// Takes any of NCCL's and PyTorch's spellings. A call that is no collective is added to `left_out`.
std::optional<CollectiveId> collective_called(std::string_view name, LeftOut& left_out);

// Takes `Float`, `c10::BFloat16`, `long int` and the like.
std::optional<DType> torch_dtype(std::string_view name);

// A whole number, which older traces write as a string.
std::optional<std::uint64_t> count_in(const Json& value);

// The first item of a list that is a string and not empty, or the value itself if it is a string.
std::string_view first_string_in(const Json& value);

// The total elements of tensors with these shapes, each a list of dimensions. Returns nothing if
// there is no shape, or a dimension is no whole number.
std::optional<std::uint64_t> elements_in_shapes(std::span<const Json> shapes);

// A call as PyTorch records it, with the elements of its whole input and output.
struct TorchCall {
  std::optional<std::uint64_t> input;
  std::optional<std::uint64_t> output;
  std::uint64_t ranks = 0;
  CollectiveId collective = CollectiveId::allreduce;
  std::optional<DType> dtype;
  bool has_uneven_splits = false;
};

// Adds the call to the trace's operations, or to what was left out. If neither the call nor its
// sizes tell the size of its group, that is taken to be `job_ranks`.
void add_call(Trace& trace, const TorchCall& call, std::uint64_t job_ranks);

// Throws InputError for a count, a root or a group that is past a limit.
void add_operation(Trace& trace, TracedOperation operation, std::uint64_t ranks,
                   std::uint64_t root);

// Throws InputError if this many operations are already the limit.
void require_room_for_one_more(std::size_t operations);

}  // namespace collbench
