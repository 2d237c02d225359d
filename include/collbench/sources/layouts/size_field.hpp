#pragma once

// The columns of a table and the keys of a JSON object that hold sizes.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collbench/base/errors.hpp"

namespace collbench {

struct SizeField {
  // Where a file has several, the first of these is the most direct.
  enum class Kind : std::uint8_t { elements, shape, bytes };

  Kind kind = Kind::elements;
  std::string unit;           // Such as "kib", for bytes.
  bool may_be_label = false;  // `shard` can hold a size, a name or a number.
  bool may_be_tally = false;  // `count` can hold a size, or how many tensors have one.
};

// From a heading such as `numel`, `Shape` or `size (KiB)`.
std::optional<SizeField> size_field_named(std::string_view heading);

// The position of the heading to take sizes from. Throws InputError if several could be meant.
std::optional<std::size_t> choose_size_field(const std::vector<std::string>& headings);

// Whether it is a size, or a failed attempt at one, and not a name such as `0.bias`.
bool looks_like_a_size(std::string_view cell);

// Such as `Total params` or `mean`.
bool is_summary_name(std::string_view name);

// "b" for `bytes`, "mib" for `MiB`; nothing for any other word.
std::optional<std::string> byte_unit(std::string_view word);

// Whether it reads as one number with thousands separators, or without any.
bool is_grouped_number(std::string_view text);

// One value as programs export it (`2,457,600`, `320.0`, `[2560, 7680]`), in the form of --sizes.
std::string plain_size(std::string_view cell, const SizeField& field);

}  // namespace collbench
