#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "collbench/workload/dtype.hpp"

namespace collbench {

// One item of a size list, such as `256@320` or `8MiB`, before the data type is known.
struct SizeItem {
  std::string text;
  std::uint64_t tensors = 1;
  std::uint64_t amount = 0;
  bool in_bytes = false;
};

// Parses a comma-separated list. Throws InputError naming the item at fault.
std::vector<SizeItem> parse_sizes(std::string_view list);

// The element count of each tensor. Throws InputError rather than round a byte size.
std::vector<std::uint64_t> element_counts(const std::vector<SizeItem>& items, DType dtype);

// The list that parses back to these counts, with runs written as `N@SIZE`.
std::string format_sizes(const std::vector<std::uint64_t>& counts);

}  // namespace collbench
