#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <streambuf>
#include <string>
#include <string_view>
#include <vector>

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's.

namespace collbench {

// A file or a pipe, plain or gzipped, read in constant memory. Any read may throw InputError with
// the cause alone.
class InputStream final : public std::streambuf {
 public:
  InputStream(const std::string& path, std::function<void()> on_progress);

  // The first megabyte, until something is read.
  std::string_view start() const { return {gptr(), egptr()}; }

  // From now on, drops every byte that is NUL or not ASCII. Nothing that matters in a trace or a
  // log is, so this reads UTF-16, byte-order marks and kernel names that are broken UTF-8.
  void keep_ascii();

  // A line or a JSON token has ended. Past a limit without this, reading fails, since its reader
  // holds it whole.
  void end_token() { token_bytes_ = 0; }

  // Without its end. False at the end of the file.
  bool read_line(std::string& line);
  // Of the last one read, as an editor counts them.
  std::size_t line_number() const { return line_number_; }

 protected:
  int_type underflow() override;

 private:
  std::size_t refill();

  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::function<void()> on_progress_;
  std::vector<char> buffer_;
  std::uint64_t token_bytes_ = 0;
  bool keeps_ascii_ = false;
  std::size_t line_number_ = 0;
  bool is_at_line_start_ = true;
};

}  // namespace collbench
