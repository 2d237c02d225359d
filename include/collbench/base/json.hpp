// The one place that includes and configures RapidJSON.
#pragma once

#define RAPIDJSON_HAS_STDSTRING 1
// The iterator class of RapidJSON 1.1.0 has comparisons that are ambiguous in C++20.
#define RAPIDJSON_NOMEMBERITERATORCLASS
#include <rapidjson/document.h>
#include <rapidjson/encodedstream.h>
#include <rapidjson/prettywriter.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "collbench/base/errors.hpp"

namespace collbench {

using Json = rapidjson::Value;
using JsonDocument = rapidjson::Document;

// Python's json module writes Infinity and NaN, and people add comments.
inline constexpr unsigned kJsonParseFlags =
    rapidjson::kParseNanAndInfFlag | rapidjson::kParseCommentsFlag;

// Throws LineError, whose message gives the cause and the line but no file's name.
JsonDocument parse_json(std::string_view text);

// For readers of a stream. `place` is such as "line 3", and `at_end` says that no text was left.
[[noreturn]] void refuse_json(rapidjson::ParseErrorCode code, std::string_view place, bool at_end);
// RapidJSON's parser recurses, so every handler of its events calls this as it opens a container.
void require_json_depth(std::size_t depth);

// Null if there is no such member, or the value is no object. The last of two with one key wins, as
// in Python.
const Json* find_member(const Json& object, std::string_view key);
// The same, but a missing member reads as JSON's null.
const Json& member_of(const Json& object, std::string_view key);

// Empty unless the value is an object.
inline std::span<const Json::Member> members_of(const Json& value) {
  return {value.IsObject() ? value.MemberBegin() : nullptr,
          value.IsObject() ? value.MemberCount() : 0};
}

// Empty unless the value is a list.
inline std::span<const Json> items_of(const Json& value) {
  return {value.IsArray() ? value.Begin() : nullptr, value.IsArray() ? value.Size() : 0};
}

// Empty unless the value is a string.
inline std::string_view string_of(const Json& value) {
  return value.IsString() ? std::string_view(value.GetString(), value.GetStringLength()) : "";
}

// The value if it is a whole number and not negative, even one that is written as 64.0 or 1e3.
std::optional<std::uint64_t> whole_number(const Json& value);

// The value as JSON on one line.
std::string json_text(const Json& value);

}  // namespace collbench
