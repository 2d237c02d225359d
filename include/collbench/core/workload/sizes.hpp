#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "collbench/core/workload/dtype.hpp"
#include "collbench/core/workload/tensor_size.hpp"

namespace collbench {

struct Amount {
  std::uint64_t value = 0;
  bool in_bytes = false;
};

// One item of a size list, such as `256@320`, `8MiB` or `5/4/4`, before the data type is known.
struct SizeItem {
  std::string text;
  std::uint64_t tensors = 1;
  std::vector<Amount> amounts;  // One, or one for each rank.
  std::size_t line = 0;         // Its line, if it comes from a file.
  std::size_t matrix_rows = 0;  // If not 0, the amounts are a square matrix, row by row.
};

// These throw InputError naming the item at fault.
SizeItem parse_size(std::string_view written);
std::vector<SizeItem> parse_sizes(std::string_view list);
// Adds an item's tensors to those of its layout so far.
void count_tensors(std::uint64_t& tensors, const SizeItem& item);
// Never rounds a byte size.
TensorSize in_elements(const SizeItem& item, DType dtype);

// The list that parses back to these sizes, with runs written as `N@SIZE`.
std::string format_sizes(const std::vector<TensorSize>& sizes);

// Exact, in the largest unit that divides it: `1000`, `256K`, `25M`.
std::string format_bytes(std::uint64_t bytes);

}  // namespace collbench
