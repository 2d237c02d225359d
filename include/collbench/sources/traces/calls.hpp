// From what a trace says of a call to an operation.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "collbench/sources/files/json_scan.hpp"
#include "collbench/sources/traces/trace.hpp"

namespace collbench {

// From any of NCCL's and PyTorch's spellings. A call that is no collective is added to `left_out`.
std::optional<CollectiveId> collective_called(std::string_view name, LeftOut& left_out);

// From `Float`, `c10::BFloat16`, `long int` and the like.
std::optional<DType> torch_dtype(std::string_view name);

// A number, also one that is written as a string.
std::optional<std::uint64_t> count_in(const JsonScalar& value);

// Whether a list of split sizes such as `[1, 3]` has two that differ.
bool has_uneven_splits(std::string_view splits);

// The elements of a list of tensors, from their dimensions as they are read.
class ElementTally {
 public:
  void add_dimension(const JsonScalar& value);
  // One without dimensions is a scalar, or else was not recorded.
  void end_tensor(bool may_be_scalar);

  // Nothing if there was no tensor, or a dimension was no count.
  std::optional<std::uint64_t> total() const;
  std::uint64_t first() const { return first_; }

 private:
  std::uint64_t tensors_ = 0;
  std::uint64_t first_ = 1;
  std::uint64_t total_ = 0;
  std::uint64_t product_ = 1;
  bool has_dimensions_ = false;
  bool is_broken_ = false;
};

// A call as PyTorch records it: with the elements of its whole input and output.
struct TorchCall {
  std::optional<std::uint64_t> input;
  std::optional<std::uint64_t> output;
  std::uint64_t ranks = 0;
  CollectiveId collective = CollectiveId::allreduce;
  std::optional<DType> dtype;
  bool has_uneven_splits = false;
};

// Adds it to the trace's operations, or to what was left out. `job_ranks` is the size of its group
// where nothing else tells it.
void add_call(Trace& trace, const TorchCall& call, std::uint64_t job_ranks);

// Throws InputError for a count, a root or a group that is past a limit.
void add_operation(Trace& trace, TracedOperation operation, std::uint64_t ranks,
                   std::uint64_t root);

}  // namespace collbench
