// Checked access to a result file's JSON. Only this module includes it.
#pragma once

#include <nlohmann/json.hpp>

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace collbench {

// A field that is absent reads as empty. One of the wrong kind throws InputError, with its key.
class ResultField {
 public:
  ResultField(const nlohmann::json* value, std::string_view key) : value_(value), key_(key) {}

  explicit operator bool() const { return value_ != nullptr && !value_->is_null(); }
  ResultField operator[](std::string_view key) const;
  const ResultField& required() const;

  std::vector<ResultField> items() const;
  std::string text() const;
  bool flag() const;
  // Counts, sizes and times, which are never negative.
  std::optional<double> amount() const;
  std::vector<std::optional<double>> amounts() const;
  // The same for equal lists of amounts, and 0 for none.
  std::size_t digest() const;

  // Of an object: its members of that kind.
  std::vector<std::pair<std::string, std::string>> strings() const;
  std::map<std::string, double> numbers() const;

  [[noreturn]] void refuse(std::string_view fault) const;

 private:
  const nlohmann::json& object() const;

  const nlohmann::json* value_;
  std::string_view key_;
};

[[noreturn]] void refuse_damaged(std::string_view fault);

// Throws InputError with the cause alone.
nlohmann::json parse_document(const std::string& text);

}  // namespace collbench
