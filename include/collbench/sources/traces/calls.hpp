// Turns what a trace records about a call into a TracedCall.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "collbench/base/json.hpp"
#include "collbench/sources/traces/trace.hpp"

namespace collbench {

// Takes any of NCCL's and PyTorch's spellings. A name that is no call is added to `left_out`.
// An all-to-all is taken for an alltoallv, until its group is known.
std::optional<TracedCall> call_named(std::string_view name, LeftOut& left_out);

// A type that NCCL lacks travels as several elements of another, as a complex number does.
struct TorchType {
  DType dtype;
  std::uint8_t elements = 1;
};

// Takes `Float`, `c10::BFloat16`, `long int`, `GenericList[Tensor(float)]` and the like.
std::optional<TorchType> torch_type(std::string_view name);

// A whole number, which older traces write as a string.
std::optional<std::uint64_t> count_in(const Json& value);
// The same for a rank or a number of ranks. Throws InputError past the limit.
std::optional<int> rank_in(const Json& value);

// A list of whole numbers, which may be written as a string. It is empty if it has anything else,
// such as the "..." with which the profiler shortens a long list.
std::vector<std::uint64_t> numbers_in(const Json& value);

// The first item of a list that is a string and not empty, or the value itself if it is a string.
std::string_view first_string_in(const Json& value);

// The total elements of tensors with these shapes, each a list of dimensions. Returns nothing if
// there is no shape, or a dimension is no whole number.
std::optional<std::uint64_t> elements_in_shapes(std::span<const Json> shapes);

// The whole input and output of a call, as PyTorch records them.
struct TorchTensors {
  std::optional<std::uint64_t> input;
  std::optional<std::uint64_t> output;
  std::optional<TorchType> type;

  // The size of the group, if the input and the output of that collective tell it, and else 0.
  int ranks(CollectiveId collective) const;
};

// Gives an all-to-all its split sizes, which may count rows and not elements.
void set_splits(Trace& trace, TracedCall& call, std::vector<std::uint64_t> sent,
                const std::vector<std::uint64_t>& received);

// These two add a call to the trace, and throw InputError past a limit.
void add_call(Trace& trace, TracedCall call, const TorchTensors& tensors);
void add_call(Trace& trace, const TracedCall& call);

// Throws InputError if this many calls are already the limit.
void require_room_for_one_more(std::size_t calls);

// For a trace that does not say which sends and receives were launched together: consecutive ones
// on a group are, until a peer comes again in the same direction.
void guess_launches(Trace& trace);

}  // namespace collbench
