#include "collbench/sources/files/json_tree.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"
#include "collbench/sources/files/json_scan.hpp"

namespace collbench {
namespace {

using Json = nlohmann::json;

class TreeBuilder final : public Json::json_sax_t {
 public:
  explicit TreeBuilder(std::string_view text) : text_(text), stream_(std::string(text)) {}

  JsonNode build() {
    open_ = {&holder_};
    Json::sax_parse(stream_, this, Json::input_format_t::json, /*strict=*/true,
                    /*ignore_comments=*/true);
    return std::move(holder_.children.front());
  }

  bool null() override { return add(Kind::scalar, "null"); }
  bool boolean(bool value) override { return add(Kind::scalar, value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override {
    return add(Kind::scalar, std::to_string(value));
  }
  bool number_unsigned(number_unsigned_t value) override {
    return add(Kind::scalar, std::to_string(value));
  }
  // A whole number comes out as one, however it was written.
  bool number_float(number_float_t value, const string_t& /*written*/) override {
    return add(Kind::scalar, fmt::format("{}", value));
  }
  bool string(string_t& value) override { return add(Kind::scalar, value); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool key(string_t& value) override {
    key_ = value;
    return true;
  }
  bool start_object(std::size_t /*size*/) override { return add(Kind::object, ""); }
  bool start_array(std::size_t /*size*/) override { return add(Kind::array, ""); }
  bool end_object() override { return end_array(); }
  bool end_array() override {
    open_.pop_back();
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    const std::string_view cause = cause_of_json_error(error.what());
    throw JsonError{
        line(),
        fmt::format(
            "this is not valid JSON: {}; a file that starts with [ or {{ must be one JSON value",
            quote(cause))};
  }

 private:
  using Kind = JsonNode::Kind;

  bool add(Kind kind, const std::string& text) {
    JsonNode& node =
        open_.back()->children.emplace_back(JsonNode{kind, line(), std::exchange(key_, {}), text});
    if (node.is_container()) {
      open_.push_back(&node);
    }
    if (open_.size() > kMaxJsonDepth + 1) {
      throw JsonError{line(),
                      fmt::format("the JSON is nested past the limit of {} deep", kMaxJsonDepth)};
    }
    return true;
  }

  // Not counting the last character read: after a number, that is already the next one.
  std::size_t line() {
    const auto read =
        static_cast<std::size_t>(stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in));
    for (; counted_ + 1 < read; ++counted_) {
      line_ += text_[counted_] == '\n' ? 1U : 0U;
    }
    return line_;
  }

  std::string_view text_;
  std::istringstream stream_;
  std::size_t counted_ = 0;
  std::size_t line_ = 1;
  std::string key_;
  JsonNode holder_;
  std::vector<JsonNode*> open_;
};

}  // namespace

JsonNode parse_json_tree(std::string_view text) {
  return TreeBuilder(text).build();
}

}  // namespace collbench
