#pragma once

#include <string>
#include <vector>

#include "collbench/base/json.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"

namespace collbench {

// Checked access to the JSON of a result file or a step file. A field that is absent or null reads
// as empty. One of the wrong type throws InputError, with its key and what would be valid.
class JsonField {
 public:
  explicit JsonField(const Json& value, std::string_view key = "") : value_(&value), key_(key) {}

  explicit operator bool() const { return !value_->IsNull(); }
  bool is_list() const { return value_->IsArray(); }
  bool is_text() const { return value_->IsString(); }
  std::string_view key() const { return key_; }

  JsonField operator[](std::string_view key) const;
  const JsonField& required() const;
  std::vector<JsonField> items() const;
  std::vector<JsonField> members() const;

  // What that function reads from each item of a list.
  template <typename Read>
  auto each(Read read) const {
    return mapped(items(), read);
  }

  // Control characters become blanks, since the text is shown in terminals and in Markdown.
  std::string text() const;
  bool flag() const;

  // The place of its text among these names. Letter case and underscores are ignored.
  std::size_t choice(std::span<const std::string_view> names) const;

  // A count, a size or a time, which is never negative.
  std::optional<double> amount() const;
  double amount_or_zero() const { return amount().value_or(0); }
  std::uint64_t count() const { return static_cast<std::uint64_t>(amount_or_zero()); }
  std::uint64_t whole_number(std::uint64_t least, std::uint64_t most) const;

  // A rank, or a number of ranks or nodes.
  int small_count() const { return static_cast<int>(std::min(count(), kMaxRanks)); }

  // Throws unless it holds. `valid` completes the words "and must be".
  void require(bool holds, std::string_view valid) const;

 private:
  const Json* value_;
  std::string_view key_;
};

}  // namespace collbench
