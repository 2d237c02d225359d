// Which columns of a table of tensors hold what.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "collbench/sources/files/rows.hpp"

namespace collbench {

inline constexpr std::string_view kTensorTableForm =
    "write a heading `name,shape` and rows such as `layers.0.weight,4096x1024`";

// The default is that of a table with no heading.
struct TensorColumns {
  std::size_t name = 0;
  std::optional<std::size_t> shape = 1;
  std::optional<std::size_t> elements;
  std::optional<std::size_t> dtype;
  std::size_t count = 2;
  std::size_t first_row = 0;  // After any title and heading.
  std::vector<std::string> notes;
};

// Throws InputError if there is no table, or its heading is ambiguous.
TensorColumns find_tensor_columns(std::span<const TextRow> rows);

}  // namespace collbench
