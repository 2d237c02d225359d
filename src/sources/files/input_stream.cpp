#include "collbench/sources/files/input_stream.hpp"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "collbench/base/json.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

constexpr unsigned kChunkBytes = 1U << 20U;
constexpr const char* kNotText = "it is not UTF-8 text; save it as plain text, CSV or JSON";

}  // namespace

// A file's bytes after gunzipping, as a byte stream of RapidJSON's.
class FileBytes {
 public:
  using Ch = char;

  explicit FileBytes(const std::string& path) : file_(gzopen(path.c_str(), "rb"), gzclose) {
    if (!file_) {
      throw InputError("{}; check the path", std::strerror(errno));
    }
    refill();
  }

  // NOLINTBEGIN(readability-identifier-naming): RapidJSON calls these by name.
  const char* Peek4() const { return unread_.size() < 4 ? nullptr : unread_.data(); }
  char Take() {
    if (unread_.empty()) {
      refill();
    }
    return has_ended() ? '\0' : std::exchange(unread_, unread_.substr(1)).front();
  }
  // NOLINTEND(readability-identifier-naming)

  std::string_view take_buffered() { return std::exchange(unread_, {}); }
  bool has_ended() const { return has_ended_; }

 private:
  void refill() {
    const int bytes = gzread(file_.get(), buffer_.data(), kChunkBytes);
    int code = Z_OK;
    gzerror(file_.get(), &code);
    if (code == Z_ERRNO) {
      throw InputError("{}; give a file", std::strerror(errno));
    }
    if (code != Z_OK || bytes < 0) {
      throw InputError("its gzip data is {}; copy or export it again",
                       code == Z_BUF_ERROR ? "truncated" : "damaged");
    }
    unread_ = {buffer_.data(), static_cast<std::size_t>(bytes)};
    has_ended_ = bytes == 0;
  }

  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string buffer_ = std::string(kChunkBytes, '\0');
  std::string_view unread_;
  bool has_ended_ = false;
};

// RapidJSON's AutoUTF tells the encoding, skips the byte-order mark and decodes.
class InputStream::Decoder {
 public:
  explicit Decoder(const std::string& path) : bytes_(path), characters_(bytes_) {}

  // A chunk stays valid while the one after it is decoded.
  std::string_view next_chunk() {
    std::swap(text_, last_text_);
    text_.Clear();
    if (characters_.GetType() == rapidjson::kUTF8 && !bytes_.has_ended()) {
      // UTF-8 needs no conversion, and a call for each character would halve the speed of reading
      // a trace. The decoder holds one byte ahead of the buffer.
      const std::string_view rest = bytes_.take_buffered();
      text_.Put(static_cast<char>(characters_.Peek()));
      std::ranges::copy(rest, text_.Push(rest.size()));
      characters_.Take();
    } else {
      using ToUtf8 = rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>;
      while (!bytes_.has_ended() && text_.GetSize() < kChunkBytes) {
        if (!ToUtf8::Transcode(characters_, text_)) {
          throw InputError(kNotText);
        }
      }
    }
    return {text_.GetString(), text_.GetSize()};
  }

 private:
  FileBytes bytes_;
  rapidjson::AutoUTFInputStream<unsigned, FileBytes> characters_;
  rapidjson::StringBuffer text_;
  rapidjson::StringBuffer last_text_;
};

InputStream::InputStream(const std::string& path, std::function<void()> on_progress)
    : decoder_(std::make_unique<Decoder>(path)),
      on_progress_(std::move(on_progress)),
      unread_(decoder_->next_chunk()) {}

InputStream::~InputStream() = default;

std::string_view InputStream::read_chunk() {
  if (!unread_.empty()) {
    return std::exchange(unread_, {});
  }
  if (on_progress_) {
    on_progress_();
  }
  const std::string_view chunk = next_.valid() ? next_.get() : decoder_->next_chunk();
  if (!chunk.empty()) {
    next_ = std::async(&Decoder::next_chunk, decoder_.get());
  }
  if ((token_bytes_ += chunk.size()) > kMaxTraceTokenBytes) {
    throw InputError(
        "one of its lines or JSON values is past the limit of {} MiB; give a log or "
        "a trace as it was written",
        kMaxTraceTokenBytes >> 20U);
  }
  return chunk;
}

// A progress bar ends its lines with a carriage return alone, which editors do not count as a line.
bool InputStream::read_line(std::string& line) {
  line.clear();
  end_token();
  line_number_ += is_at_line_start_ ? 1 : 0;
  for (std::string_view chunk; !(chunk = read_chunk()).empty();) {
    const char* const end =
        std::ranges::find_if(chunk, [](char byte) { return byte == '\n' || byte == '\r'; });
    line.append(chunk.begin(), end);
    if (end != chunk.end()) {
      is_at_line_start_ = *end == '\n';
      unread_ = {end + 1, chunk.end()};
      return true;
    }
  }
  return !line.empty();
}

std::string InputStream::read_all(std::uint64_t most_bytes) {
  std::string text;
  for (std::string_view chunk; !(chunk = read_chunk()).empty(); end_token()) {
    if (chunk.find('\0') != std::string_view::npos) {
      throw InputError(kNotText);
    }
    if (text.append(chunk).size() > most_bytes) {
      throw InputError("it is past the limit of {} MiB", most_bytes >> 20U);
    }
  }
  replace_all(text, "\r\n", "\n");
  replace_all(text, "\r", "\n");
  return text;
}

}  // namespace collbench
