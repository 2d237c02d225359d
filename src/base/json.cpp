#include "collbench/base/json.hpp"

#include <fmt/format.h>
#include <rapidjson/error/en.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "collbench/base/limits.hpp"

namespace collbench {
namespace {

// NOLINTBEGIN(readability-identifier-naming): RapidJSON calls these by name.
struct DocumentBuilder : JsonDocument {
  std::size_t depth = 0;

  bool StartObject() { return require_json_depth(++depth), JsonDocument::StartObject(); }
  bool StartArray() { return require_json_depth(++depth), JsonDocument::StartArray(); }
  bool EndObject(unsigned members) { return --depth, JsonDocument::EndObject(members); }
  bool EndArray(unsigned items) { return --depth, JsonDocument::EndArray(items); }

  // RapidJSON 1.1.0 either rounds a double's last bits or, with kParseFullPrecisionFlag, reads out
  // of bounds for an extreme exponent. std::from_chars does neither.
  bool RawNumber(const char* text, unsigned length, bool /*copy*/) {
    const auto reads_as = [&](auto& number) {
      const auto parsed = std::from_chars(text, text + length, number);
      return parsed.ec == std::errc{} && parsed.ptr == text + length;
    };
    std::uint64_t count = 0;
    std::int64_t integer = 0;
    double real = 0;
    if (reads_as(count)) {
      return Uint64(count);
    }
    return reads_as(integer) ? Int64(integer) : reads_as(real) && Double(real);
  }
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

JsonDocument parse_json(std::string_view text) {
  rapidjson::MemoryStream stream(text.data(), text.size());
  const auto line = [&] {
    return 1 + static_cast<std::size_t>(std::ranges::count(text.substr(0, stream.Tell()), '\n'));
  };
  DocumentBuilder document;
  const auto read = [&](JsonDocument& /*document*/) {
    const rapidjson::ParseResult result =
        rapidjson::Reader().Parse<kJsonParseFlags | rapidjson::kParseNumbersAsStringsFlag>(
            stream, document);
    if (result.IsError()) {
      refuse_json(result.Code(), fmt::format("line {}", line()), stream.Tell() == text.size());
    }
    return true;
  };
  try {
    return std::move(document.Populate(read));
  } catch (const InputError& error) {
    throw LineError(line(), error.what());
  }
}

void refuse_json(rapidjson::ParseErrorCode code, std::string_view place, bool at_end) {
  if (at_end) {
    throw InputError("it is truncated: its JSON breaks off at {}; copy or export it again", place);
  }
  // The only event that a handler rejects is a number that no double can hold.
  const std::string_view cause = rapidjson::GetParseError_En(
      code == rapidjson::kParseErrorTermination ? rapidjson::kParseErrorNumberTooBig : code);
  throw InputError("it is not valid JSON at {} ({}); correct it, or export it again", place,
                   cause.substr(0, cause.size() - 1));
}

void require_json_depth(std::size_t depth) {
  if (depth > kMaxJsonDepth) {
    throw InputError("its JSON is nested past the limit of {} deep", kMaxJsonDepth);
  }
}

const Json* find_member(const Json& object, std::string_view key) {
  const auto members = members_of(object);
  // Unlike ==, equal() with a predicate makes no call to memcmp for each key of the same length.
  const auto found = std::find_if(members.rbegin(), members.rend(), [&](const auto& member) {
    return std::ranges::equal(string_of(member.name), key, std::equal_to());
  });
  return found == members.rend() ? nullptr : &found->value;
}

const Json& member_of(const Json& object, std::string_view key) {
  static const Json missing;
  const Json* const found = find_member(object, key);
  return found == nullptr ? missing : *found;
}

std::optional<std::uint64_t> whole_number(const Json& value) {
  if (value.IsUint64()) {
    return value.GetUint64();
  }
  const double number = value.IsNumber() ? value.GetDouble() : -1;
  return number >= 0 && number <= kMaxLayoutBytes && number == std::floor(number)
             ? std::optional(static_cast<std::uint64_t>(number))
             : std::nullopt;
}

std::string json_text(const Json& value) {
  rapidjson::StringBuffer text;
  rapidjson::Writer<rapidjson::StringBuffer, rapidjson::UTF8<>, rapidjson::UTF8<>,
                    rapidjson::CrtAllocator, rapidjson::kWriteNanAndInfFlag>
      writer(text);
  value.Accept(writer);
  return {text.GetString(), text.GetSize()};
}

}  // namespace collbench
