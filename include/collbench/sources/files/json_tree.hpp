#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace collbench {

// A JSON value that knows its line, which nlohmann-json's own values do not.
struct JsonNode {
  enum class Kind : std::uint8_t { scalar, array, object };

  Kind kind = Kind::scalar;
  std::size_t line = 1;
  std::string key;   // Within an object.
  std::string text;  // Of a scalar.
  std::vector<JsonNode> children;

  bool is_container() const { return kind == Kind::array || kind == Kind::object; }
};

struct JsonError {
  std::size_t line;
  std::string message;
};

// Allows comments. Throws JsonError.
JsonNode parse_json_tree(std::string_view text);

}  // namespace collbench
