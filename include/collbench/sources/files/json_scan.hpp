// JSON as a stream of events, for files that are too large to hold as a tree.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <streambuf>
#include <string>
#include <string_view>

namespace collbench {

// The keys that lead from the top to a value. An item of a list has an empty one.
using JsonPath = std::span<const std::string>;

struct JsonScalar {
  enum class Kind : std::uint8_t { null, boolean, number, string };

  Kind kind = Kind::null;
  std::string_view text;               // Of a string.
  double number = 0;                   // 1 for true.
  std::optional<std::uint64_t> whole;  // If it is a whole number and not negative.
};

class JsonListener {
 public:
  virtual ~JsonListener() = default;

  virtual void on_scalar(JsonPath path, const JsonScalar& value) = 0;
  // These two for lists and objects alike.
  virtual void on_open(JsonPath /*path*/) {}
  virtual void on_close(JsonPath /*path*/) {}
};

// Allows comments. Throws InputError with the cause alone.
void scan_json(std::streambuf& source, JsonListener& listener);
void scan_json(std::string text, JsonListener& listener);

// For a message.
std::string show_json(const JsonScalar& value);

// A message of nlohmann-json's, without its code and position.
std::string_view cause_of_json_error(std::string_view what);

}  // namespace collbench
