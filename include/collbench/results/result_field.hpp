// Checked access to a result file's JSON, for its reader.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collbench/base/json.hpp"
#include "collbench/core/case/case_id.hpp"

namespace collbench {

// A field that is absent reads as empty. One of the wrong type throws InputError, with its key.
class ResultField {
 public:
  ResultField(const Json* value, std::string_view key) : value_(value), key_(key) {}

  explicit operator bool() const { return value_ != nullptr && !value_->IsNull(); }
  bool is_list() const { return *this && value_->IsArray(); }
  std::string_view key() const { return key_; }
  ResultField operator[](std::string_view key) const;
  const ResultField& required() const;

  std::vector<ResultField> items() const;
  std::vector<ResultField> members() const;
  std::string text() const;
  // The place of its text among these names.
  std::size_t choice(std::span<const std::string_view> names) const;
  bool flag() const;
  // A count, a size or a time, which is never negative.
  std::optional<double> amount() const;
  std::uint64_t count() const { return static_cast<std::uint64_t>(amount().value_or(0)); }
  // A rank, or a number of ranks or nodes.
  int small_count() const;
  std::vector<std::optional<double>> amounts() const;
  // The members of an object that are text.
  KeyValues strings() const;

  [[noreturn]] void refuse(std::string_view fault) const;

 private:
  const Json& object() const;

  const Json* value_;
  std::string_view key_;
};

[[noreturn]] void refuse_damaged(std::string_view fault);

}  // namespace collbench
