#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <ranges>
#include <string_view>
#include <type_traits>
#include <utility>

#include "collbench/base/json.hpp"
#include "collbench/base/text.hpp"
#include "collbench/core/workload/tensor_size.hpp"
#include "collbench/results/output_file.hpp"

namespace collbench {

// Streams one object as strict JSON. A value is a flag, a number, text, a function that writes the
// fields of an object, or an optional or a list of those.
class JsonWriter {
 public:
  explicit JsonWriter(TextSink sink, unsigned indent = 2) : sink_(std::move(sink)) {
    writer_.SetIndent(' ', indent);
  }

  template <typename Fields>
  void document(const Fields& fields) {
    value(fields);
    buffer_.Put('\n');
    flush_beyond(0);
  }

  template <typename Value>
  void field(std::string_view key, const Value& content) {
    text(key);
    value(content);
  }

  // An empty optional is left out as a field, and is null in a list.
  template <typename Value>
  void field(std::string_view key, const std::optional<Value>& content) {
    if (content) {
      field(key, *content);
    }
  }

  template <typename Value>
  void field_if(bool is_wanted, std::string_view key, const Value& content) {
    if (is_wanted) {
      field(key, content);
    }
  }

  // Text or a list that is left out if it is empty.
  template <typename Value>
  void field_if_any(std::string_view key, const Value& content) {
    field_if(!content.empty(), key, content);
  }

  // A list whose items that function writes with value().
  template <typename Items>
  void list(std::string_view key, const Items& write_items) {
    text(key);
    writer_.StartArray();
    write_items();
    writer_.EndArray();
  }

  // A list with an object for each item.
  template <typename Items, typename Fields>
  void objects(std::string_view key, const Items& items, const Fields& write_fields) {
    list(key, [&] {
      for (const auto& item : items) {
        value([&] { write_fields(item); });
      }
    });
  }

  template <typename Value>
  void value(const Value& content) {
    if constexpr (std::is_same_v<Value, bool>) {
      writer_.Bool(content);
    } else if constexpr (std::is_integral_v<Value>) {
      writer_.Int64(static_cast<std::int64_t>(content));
    } else if constexpr (std::is_floating_point_v<Value>) {
      std::isfinite(content) ? writer_.Double(content) : writer_.Null();
    } else if constexpr (std::is_convertible_v<Value, std::string_view>) {
      text(content);
    } else if constexpr (std::is_same_v<Value, TensorSize>) {
      content.is_uneven() ? value(content.shards()) : value(content.largest());
    } else if constexpr (std::is_invocable_v<Value>) {
      writer_.StartObject();
      content();
      writer_.EndObject();
    } else if constexpr (std::ranges::range<Value>) {
      // A list of numbers stays on one line, because a case can have a million samples.
      const bool has_lines = std::ranges::range<std::ranges::range_value_t<Value>>;
      writer_.StartArray();
      writer_.SetFormatOptions(has_lines ? rapidjson::kFormatDefault
                                         : rapidjson::kFormatSingleLineArray);
      std::ranges::for_each(content, [&](const auto& item) { value(item); });
      writer_.EndArray();
      writer_.SetFormatOptions(rapidjson::kFormatDefault);
    } else if (content) {
      value(*content);
    } else {
      writer_.Null();
    }
    flush_beyond(kChunkBytes);
  }

  void text(std::string_view content) {
    const bool is_ascii =
        std::ranges::all_of(content, [](unsigned char byte) { return byte < 0x80; });
    is_ascii && !content.empty()
        ? writer_.String(content.data(), static_cast<unsigned>(content.size()))
        : writer_.String(as_valid_utf8(content));
  }

 private:
  static constexpr std::size_t kChunkBytes = 1U << 16U;

  void flush_beyond(std::size_t bytes) {
    if (buffer_.GetSize() > bytes) {
      sink_({buffer_.GetString(), buffer_.GetSize()});
      buffer_.Clear();
    }
  }

  TextSink sink_;
  rapidjson::StringBuffer buffer_;
  rapidjson::PrettyWriter<rapidjson::StringBuffer> writer_{buffer_};
};

}  // namespace collbench
