#include "collbench/sources/files/json_scan.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <istream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

class PathTracker final : public nlohmann::json::json_sax_t {
 public:
  explicit PathTracker(JsonListener& listener) : listener_(listener) {}

  bool null() override { return tell({}); }
  bool boolean(bool value) override { return tell({Kind::boolean, "", value ? 1.0 : 0.0}); }
  bool number_integer(number_integer_t value) override {
    return tell({Kind::number, "", static_cast<double>(value)});
  }
  bool number_unsigned(number_unsigned_t value) override {
    return tell({Kind::number, "", static_cast<double>(value), value});
  }
  bool number_float(number_float_t value, const string_t& /*written*/) override {
    JsonScalar scalar{Kind::number, "", value};
    if (value >= 0 && value <= kMaxLayoutBytes && value == std::floor(value)) {
      scalar.whole = static_cast<std::uint64_t>(value);
    }
    return tell(scalar);
  }
  bool string(string_t& value) override { return tell({Kind::string, value}); }
  bool binary(binary_t& /*value*/) override { return false; }

  bool key(string_t& value) override {
    // Sixty-four keys of any length could fill the memory.
    constexpr std::size_t kLongestKey = 4096;
    keys_.at(depth_ - 1).assign(value, 0, kLongestKey);
    return true;
  }

  bool start_array(std::size_t /*size*/) override {
    if (depth_ == keys_.size()) {
      throw InputError(fmt::format("its JSON is nested past the limit of {} deep", kMaxJsonDepth));
    }
    listener_.on_open(path());
    keys_.at(depth_++).clear();
    return true;
  }
  bool end_array() override {
    --depth_;
    listener_.on_close(path());
    return true;
  }
  bool start_object(std::size_t size) override { return start_array(size); }
  bool end_object() override { return end_array(); }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    const std::string_view cause = cause_of_json_error(error.what());
    if (stream_->eof()) {
      throw InputError(
          fmt::format("it is truncated: its JSON breaks off after {}; copy or export it again",
                      count_of(position - 1, "byte")));
    }
    throw InputError(fmt::format("it is not valid JSON at byte {}: {}; export it again", position,
                                 quote(cause)));
  }

  void scan(std::streambuf& source) {
    std::istream stream(&source);
    stream_ = &stream;
    nlohmann::json::sax_parse(stream, this, nlohmann::json::input_format_t::json, /*strict=*/true,
                              /*ignore_comments=*/true);
    stream_ = nullptr;
  }

 private:
  using Kind = JsonScalar::Kind;

  JsonPath path() const { return {keys_.data(), depth_}; }

  bool tell(const JsonScalar& value) {
    listener_.on_scalar(path(), value);
    return true;
  }

  JsonListener& listener_;
  const std::istream* stream_ = nullptr;
  std::array<std::string, kMaxJsonDepth> keys_;
  std::size_t depth_ = 0;
};

}  // namespace

void scan_json(std::streambuf& source, JsonListener& listener) {
  PathTracker(listener).scan(source);
}

void scan_json(std::string text, JsonListener& listener) {
  std::stringbuf source(std::move(text), std::ios::in);
  scan_json(source, listener);
}

std::string show_json(const JsonScalar& value) {
  switch (value.kind) {
    case JsonScalar::Kind::string:
      return quote(value.text);
    case JsonScalar::Kind::number:
      return fmt::format("{}", value.number);
    case JsonScalar::Kind::boolean:
      return value.number > 0 ? "true" : "false";
    default:
      return "null";
  }
}

std::string_view cause_of_json_error(std::string_view what) {
  const auto dash = what.find(" - ");
  return what.substr(dash == std::string_view::npos ? what.find(']') + 2 : dash + 3);
}

}  // namespace collbench
