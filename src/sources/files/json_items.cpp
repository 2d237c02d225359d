#include "collbench/sources/files/json_items.hpp"

#include <fmt/format.h>

#include <utility>
#include <vector>

namespace collbench {

// NOLINTBEGIN(readability-identifier-naming): RapidJSON calls these classes' functions by name.
namespace {

// An InputStream as a stream of RapidJSON's, which expects a NUL at the end.
class ChunkCursor {
 public:
  using Ch = char;

  explicit ChunkCursor(InputStream& stream) : stream_(&stream) { load_chunk(); }

  char Peek() const { return *next_; }
  char Take() {
    const char taken = *next_;
    if (++next_ == end_) [[unlikely]] {
      load_chunk();
    }
    return taken;
  }
  std::size_t Tell() const { return loaded_ - static_cast<std::size_t>(end_ - next_); }
  bool has_ended() const { return next_ == &kEnd; }

  // Only parsing in place, which is not used, would call these.
  static char* PutBegin() { return nullptr; }
  static void Put(char /*letter*/) {}
  static std::size_t PutEnd(const char* /*begin*/) { return 0; }

 private:
  static constexpr char kEnd = '\0';

  void load_chunk() {
    std::string_view chunk = stream_->read_chunk();
    chunk = chunk.empty() ? std::string_view(&kEnd, 1) : chunk;
    next_ = chunk.begin();
    end_ = chunk.end();
    loaded_ += chunk.size();
  }

  InputStream* stream_;
  const char* next_ = nullptr;
  const char* end_ = nullptr;
  std::size_t loaded_ = 0;
};

// Passes the parser's events within each wanted item to a small document, which is then reused.
class ItemBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, ItemBuilder> {
 public:
  ItemBuilder(InputStream& stream, std::function<JsonItemReader(std::string_view)> reader_for)
      : stream_(stream), reader_for_(std::move(reader_for)) {}

  bool Null() { return (!reader_ || item_.Null()) && end_value(); }
  bool Bool(bool value) { return (!reader_ || item_.Bool(value)) && end_value(); }
  bool Int(int value) { return Int64(value); }
  bool Uint(unsigned value) { return Uint64(value); }
  bool Int64(std::int64_t value) { return (!reader_ || item_.Int64(value)) && end_value(); }
  bool Uint64(std::uint64_t value) { return (!reader_ || item_.Uint64(value)) && end_value(); }
  bool Double(double value) { return (!reader_ || item_.Double(value)) && end_value(); }
  bool String(const char* text, unsigned length, bool copy) {
    if (depth_ == 1 && section_depth_ == 2) {
      if (const JsonItemReader reader = reader_for_(key_)) {
        reader("", Json(text, length));
      }
    }
    return (!reader_ || item_.String(text, length, copy)) && end_value();
  }
  bool Key(const char* text, unsigned length, bool copy) {
    if (depth_ > section_depth_) {
      return String(text, length, copy);
    }
    key_.assign(text, length);
    return true;
  }
  bool StartObject() { return !open_within_item() || item_.StartObject(); }
  bool StartArray() {
    section_depth_ = depth_ == 0 ? 1 : section_depth_;
    return !open_within_item() || item_.StartArray();
  }
  bool EndObject(unsigned size) {
    return !close_within_item() || (item_.EndObject(size) && end_value());
  }
  bool EndArray(unsigned size) {
    return !close_within_item() || (item_.EndArray(size) && end_value());
  }

 private:
  bool open_within_item() {
    require_json_depth(++depth_);
    if (depth_ == section_depth_) {
      reader_ = reader_for_(std::exchange(key_, {}));
    }
    return reader_ && depth_ > section_depth_;
  }

  bool close_within_item() {
    if (depth_-- == section_depth_) {
      reader_ = nullptr;
    }
    if (!reader_) {
      stream_.end_token();
    }
    return reader_ != nullptr;
  }

  bool end_value() {
    if (reader_ && depth_ > section_depth_) {
      return true;
    }
    stream_.end_token();
    if (reader_) {
      // Populate makes the events so far into the document's value.
      const auto is_complete = [](JsonDocument& /*item*/) { return true; };
      reader_(key_, item_.Populate(is_complete));
      pool_.Clear();
    }
    return true;
  }

  InputStream& stream_;
  std::function<JsonItemReader(std::string_view)> reader_for_;
  JsonItemReader reader_;  // Set while the parser is within a section whose items are wanted.
  std::string key_;
  std::size_t depth_ = 0;
  std::size_t section_depth_ = 2;  // The depth within a list or object that holds items.
  std::vector<char> memory_ = std::vector<char>(1U << 16U);
  JsonDocument::AllocatorType pool_{memory_.data(), memory_.size()};
  JsonDocument item_{&pool_};
};

}  // namespace
// NOLINTEND(readability-identifier-naming)

void read_json_items(InputStream& stream,
                     const std::function<JsonItemReader(std::string_view)>& reader_for) {
  ChunkCursor cursor(stream);
  ItemBuilder builder(stream, reader_for);
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<kJsonParseFlags>(cursor, builder);
  if (result.IsError()) {
    refuse_json(result.Code(), fmt::format("byte {}", result.Offset() + 1), cursor.has_ended());
  }
}

}  // namespace collbench
