#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <string>
#include <string_view>

#include "collbench/base/limits.hpp"

namespace collbench {

// The text of a file or a pipe, read in constant memory. This is the one place where bytes become
// text: the file may be gzipped, and in UTF-8, UTF-16 or UTF-32, and it comes out as UTF-8 with no
// byte-order mark. Any read may throw InputError, which gives the cause but not the file's name.
class InputStream {
 public:
  InputStream(const std::string& path, std::function<void()> on_progress);
  ~InputStream();

  // The first megabyte, until something has been read.
  std::string_view start() const { return unread_; }

  // The next piece of the text, which is valid until the next read. It is empty at the end.
  std::string_view read_chunk();

  // A reader of chunks calls this when it lets go of a line or a JSON value. Reading fails if too
  // much text passes between two calls, so that one endless line cannot fill the memory.
  void end_token() { token_bytes_ = 0; }

  // Reads a line without its line end, or returns false at the end of the file.
  bool read_line(std::string& line);
  // The number that an editor shows for the last line read.
  std::size_t line_number() const { return line_number_; }

  // All the remaining text, with "\n" between its lines. Refuses a file that is not text.
  std::string read_all(std::uint64_t most_bytes);

 private:
  class Decoder;

  std::unique_ptr<Decoder> decoder_;
  std::future<std::string_view> next_;  // Read and gunzipped while the caller parses.
  std::function<void()> on_progress_;
  std::string_view unread_;
  std::uint64_t token_bytes_ = 0;
  std::size_t line_number_ = 0;
  bool is_at_line_start_ = true;
};

inline std::string read_text(const std::string& path,
                             std::uint64_t most_bytes = kMaxLayoutFileBytes) {
  return InputStream(path, {}).read_all(most_bytes);
}

}  // namespace collbench
