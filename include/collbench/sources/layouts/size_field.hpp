// What the heading of a column or the key of a JSON object says about sizes, and how they are
// written there.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace collbench {

struct SizeField {
  // If a table has columns of several kinds, the earliest kind here is used.
  enum class Kind : std::uint8_t { elements, shape, bytes };

  Kind kind = Kind::elements;
  std::string unit;                // Such as "kib", for bytes.
  bool may_be_label = false;       // `shard` can hold a size, a name or a row number.
  bool may_be_tally = false;       // `count` can hold a size, or how many tensors have one.
  bool may_be_activation = false;  // In a model's summary, `Output Shape` is not a parameter's.
};

// Returns nothing unless the heading names sizes, as `numel`, `Shape` and `size (KiB)` do.
std::optional<SizeField> size_field_named(std::string_view heading);

// Whether any word of the text, in any letter case, is in a list with blanks between its words.
bool has_word(std::string_view text, std::string_view list);
// The same, but the text need only contain the word, and must be in lower case.
bool mentions(std::string_view text, std::string_view list);

// "b" for `bytes`, "mib" for `MiB`, and nothing for a word that is no unit.
std::optional<std::string> byte_unit(std::string_view word);

// Whether the cell is a size or a failed attempt at one, and not a name such as `0.bias`.
bool looks_like_a_size(std::string_view cell);

inline bool is_name(std::string_view cell) {
  return !cell.empty() && !looks_like_a_size(cell);
}

inline bool is_bracketed(std::string_view cell) {
  return cell.ends_with(']') || cell.ends_with(')');
}

// Whether the cell is `scalar`, `[]`, `torch.Size([])` or the like.
bool is_scalar_shape(std::string_view cell);

// Whether the text reads as one number, with or without thousands separators.
bool is_grouped_number(std::string_view text);

// Rewrites a value as programs export it (`2,457,600`, `320.0`, `[2560, 7680]`, or `0.5` in a
// column of MiB) in the form of --sizes. Throws InputError for a rounded number of bytes.
std::string plain_size(std::string_view cell, const SizeField& field);

// All the elements or bytes that the value stands for, or nothing if it is no size.
std::optional<double> amount_of(std::string_view cell, const SizeField& field);

}  // namespace collbench
